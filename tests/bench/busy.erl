%% The work of the node that on_node.py measures. It needs shop.erl.
-module(busy).
-export([crowd/1, start/0, hold/1, dbg_callbacks/1, rounds/4, flat_out/1, dbg/1, read_all/0, snapshot_time/2]).
-export([init/1, handle_call/3, handle_cast/2]).

%% Idle servers, a hundred to a supervisor, each with a child id.
crowd(Count) ->
    Children = [shop:child({member, N}, fun() -> ok end) || N <- lists:seq(1, 100)],
    [{ok, _} = supervisor:start_link(shop, {supervisor, {#{}, Children}}) || _ <- lists:seq(1, Count div 100)],
    ok.

%% A server with a state of 1,000 keys.
start() -> gen_server:start({local, busy}, busy, [], []).

%% From now on each call changes `total` in a state that has so many other keys.
hold(Keys) ->
    Items = maps:from_list([{N, {item, N}} || N <- lists:seq(1, Keys)]),
    sys:replace_state(busy, fun(_) -> #{total => 0, items => Items} end),
    ok.

%% The sizes are those of the encoding.
payload(small) -> {get, 7};
payload(map) ->
    maps:from_list([{integer_to_binary(N), {item, N * 1000, <<"some text here">>}} || N <- lists:seq(1, 55)]);
payload(megabyte) -> [{N, item, <<"some text here">>} || N <- lists:seq(1, 31000)].

%% Eight clients make so many calls each, with the payload in the request. Between the rounds the recorder catches up.
rounds(Rounds, Calls, Kind, RestMs) ->
    Boss = self(),
    Work = fun Work(Payload) -> receive go -> call(Calls, Payload), Boss ! done, Work(Payload); stop -> ok end end,
    Clients = [spawn(fun() -> Work(payload(Kind)) end) || _ <- lists:seq(1, 8)],
    [begin [Client ! go || Client <- Clients], [receive done -> ok end || _ <- Clients], timer:sleep(RestMs) end
     || _ <- lists:seq(1, Rounds)],
    lists:foreach(fun(Client) -> Client ! stop end, Clients).

call(0, _) -> ok;
call(Count, Payload) -> ok = gen_server:call(busy, Payload), call(Count - 1, Payload).

%% Returns how many calls eight clients make in so long. Halfway, one other process crashes.
flat_out(Milliseconds) ->
    Counter = counters:new(1, [write_concurrency]),
    Work = fun Work() -> call(100, payload(small)), counters:add(Counter, 1, 100), Work() end,
    Clients = [spawn(Work) || _ <- lists:seq(1, 8)],
    timer:sleep(Milliseconds div 2),
    spawn(fun() -> exit(the_one_crash) end),
    timer:sleep(Milliseconds div 2),
    lists:foreach(fun(Client) -> exit(Client, shutdown) end, Clients),
    counters:get(Counter, 1).

dbg(Path) ->
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, Path)),
    {ok, _} = dbg:p(processes, [timestamp, send, 'receive', procs]),
    ok.

%% The way to see states without us.
dbg_callbacks(Path) ->
    dbg(Path),
    {ok, _} = dbg:p(busy, call),
    {ok, _} = dbg:tp(busy, handle_call, x),
    ok.

init([]) -> {ok, maps:from_list([{N, {value, N}} || N <- lists:seq(0, 999)])}.
handle_call(_, _, #{total := Total} = State) -> {reply, ok, State#{total := Total + 1}};
handle_call(_, _, State) -> {reply, ok, State}.
handle_cast(_, State) -> {noreply, State}.

%% The least that any snapshot has to do.
read_all() ->
    lists:foreach(fun(Pid) -> process_info(Pid, [registered_name, initial_call, group_leader, links, dictionary]) end,
                  processes()).

snapshot_time([{recording, _, _, Start} | Records], Count) ->
    Times = [Time || {process, _, Facts, Time} <- Records, {child_id, {member, _}} <- Facts],
    Count = length(Times),
    timer:now_diff(lists:max(Times), Start).
