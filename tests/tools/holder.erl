%% A gen_server and a gen_statem that do what their messages say, for tests of states.
%% A message is {Word, Fun}, where the word is its topic and the fun gives the callback's result.
-module(holder).
-export([server/2, machine/2, put/4, big/1]).
-export([init/1, handle_call/3, handle_cast/2, handle_info/2, handle_continue/2, code_change/3]).
-export([callback_mode/0, handle_event/4]).

server(Name, State) -> element(2, gen_server:start({local, Name}, ?MODULE, {ok, State}, [])).
machine(Name, Data) -> element(2, gen_statem:start({local, Name}, ?MODULE, {ok, locked, Data}, [])).

put(Server, Word, Key, Value) -> gen_server:call(Server, {Word, fun(State) -> {reply, ok, State#{Key => Value}} end}).

big(Keys) -> maps:from_list([{Key, {item, Key}} || Key <- lists:seq(1, Keys)]).

init(Result) -> Result.
handle_call({_, Fun}, _, State) -> Fun(State).
handle_cast({_, Fun}, State) -> Fun(State).
handle_info({_, Fun}, State) -> Fun(State);
handle_info(timeout, State) -> {noreply, State#{timed_out => true}}.
handle_continue(Fun, State) -> Fun(State).
code_change(_, State, _) -> {ok, State#{upgraded => true}}.

%% A turnstile. A push waits for a coin, and each passage is counted by an event of the machine's own.
callback_mode() -> handle_event_function.
handle_event(cast, {push, _}, locked, _) -> {keep_state_and_data, postpone};
handle_event(cast, coin, locked, Data) -> {next_state, open, Data#{coins := map_get(coins, Data) + 1}};
handle_event(cast, {push, Who}, open, Data) -> {next_state, passing, Data#{last := Who}, {next_event, internal, count}};
handle_event(internal, count, passing, Data) ->
    {keep_state, Data#{passed := map_get(passed, Data) + 1}, {state_timeout, 1, shut}};
handle_event(cast, {push, _}, passing, _) -> {keep_state_and_data, postpone};
handle_event(state_timeout, shut, passing, Data) -> {next_state, locked, Data};
handle_event({call, From}, where, State, _) -> {keep_state_and_data, {reply, From, State}};
handle_event(cast, break, _, Data) -> {stop, normal, Data#{broken => true}}.
