%% An application to record, and the reading of a capture with Erlang's own decoder.
%%
%%   shop_sup ─ cart (gen_server)   till (gen_statem)   order_sup (simple_one_for_one)   shelf_sup ─ shelf
%%
%% A server or state machine runs each fun that it is sent, as a call, a cast or a plain message.
-module(shop).
-export([start/0, child/2, start_server/1, run/2, idle/0, dirty/1, records/1, facts/2, latest/2, of_tag/3]).
-export([start/2, stop/1, init/1, handle_call/3, handle_cast/2, handle_info/2, terminate/2, callback_mode/0,
         handle_event/4]).

start() ->
    ok = application:load({application, shop, [{mod, {shop, []}}]}),
    application:start(shop).

start(_, _) ->
    Orders = {#{strategy => simple_one_for_one}, [#{id => order, start => {shop, start_server, []}}]},
    Shelves = {#{}, [child({shelf, 1}, fun() -> register(shelf, self()) end)]},
    supervisor:start_link(
      {local, shop_sup}, shop,
      {supervisor, {#{intensity => 10},
                    [child(the_cart, fun() -> register(cart, self()) end),
                     #{id => the_till, start => {gen_statem, start_link, [{local, till}, shop, statem, []]}},
                     supervisor(orders, order_sup, Orders),
                     supervisor(shelves, shelf_sup, Shelves)]}}).

stop(_) -> ok.

supervisor(Id, Name, Specs) ->
    #{id => Id, type => supervisor, start => {supervisor, start_link, [{local, Name}, shop, {supervisor, Specs}]}}.

child(Id, Init) -> #{id => Id, start => {shop, start_server, [Init]}}.

start_server(Init) -> gen_server:start_link(shop, Init, []).

run(Server, Fun) -> gen_server:call(Server, Fun, infinity).

init({supervisor, Specs}) -> {ok, Specs};
init(statem) -> {ok, open, secret_state};
init(Fun) -> Fun(), {ok, secret_state}.

handle_call(Request, _, State) -> {reply, obey(Request), State}.
handle_cast(Request, State) -> obey(Request), {noreply, State}.
handle_info(Request, State) when Request =/= unexpected -> obey(Request), {noreply, State}.
terminate(_, _) -> ok.

callback_mode() -> handle_event_function.
handle_event({call, From}, Request, _, _) -> {keep_state_and_data, {reply, From, obey(Request)}};
handle_event(_, Request, _, _) when Request =/= unexpected -> obey(Request), keep_state_and_data.

obey(Fun) when is_function(Fun) -> Fun();
obey(_) -> ok.

%% The call is not the last thing that it does, so both functions are on the stack.
idle() -> {stopped, wait()}.
wait() -> receive {stop, Why} -> Why end.

dirty(Milliseconds) -> erts_debug:dirty_io(wait, Milliseconds).

%%% Reading

%% The records of a pcap file, with {drop, Count} for a drop record. Each packet has a header of 16 bytes.
records(Path) ->
    {ok, <<_:24/binary, Packets/binary>>} = file:read_file(Path),
    [case Record of <<0, _:32, Term/binary>> -> binary_to_term(Term); <<1, Count:32>> -> {drop, Count} end
     || <<_:64, Size:32/native, _:32, Packet:Size/binary>> <= Packets, <<_:16/binary, Record/binary>> <- [Packet]].

%% The facts that the last record about this process or port gives.
latest(Who, Records) when is_atom(Who) -> latest(whereis(Who), Records);
latest(Who, Records) -> lists:last([undescribed | [Facts || {process, P, Facts, _} <- Records, P =:= Who]]).

facts(Keys, Facts) -> [proplists:get_value(Key, Facts) || Key <- Keys].

%% What stands between the tag and the time, in each event of this process that has this tag.
of_tag(Who, Tag, Records) when is_atom(Who) -> of_tag(whereis(Who), Tag, Records);
of_tag(Who, Tag, Records) ->
    [case lists:droplast(Rest) of [One] -> One; Several -> list_to_tuple(Several) end
     || Record <- Records, [trace_ts, P, T | Rest] <- [tuple_to_list(Record)], P =:= Who, T =:= Tag].
