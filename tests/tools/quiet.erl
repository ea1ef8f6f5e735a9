%% Faults that make no crash, and healthy things that look like them. Each function starts one and returns.
%% A comment at the end of a line names the place for the tests.
-module(quiet).
-export([deaf_peer/0, deaf_program/0, hung_callback/0, held_lock/0, crossed_locks/0, child_calls_parent/0, slow_stop/0,
         postponing/0, dry_pool/0, spinning/0, leak/0, timers/0, monitors/0, table/0, mailbox/0, atoms/0, ports/0,
         suspended/0, crowd_of_monitors/1, healthy/0]).
-export([init/1, handle_call/3, handle_cast/2, handle_info/2, terminate/2, callback_mode/0, handle_event/4, forever/0,
         session/0]).

forever() -> receive never -> ok end.

named(Name, Fun) -> register(Name, spawn(Fun)).

every(Ms, Fun) -> Fun(), timer:sleep(Ms), every(Ms, Fun).

server(Name) -> {ok, _} = gen_server:start({local, Name}, ?MODULE, fun() -> ok end, []).

callers(Server, Request) -> [spawn(fun() -> gen_server:call(Server, Request, infinity) end) || _ <- [1, 2, 3]].

child(Id, Init) -> #{id => Id, start => {gen_server, start_link, [{local, Id}, ?MODULE, Init, []]}, shutdown => 60000}.

supervisor(Name, Children) ->
    {ok, Pid} = supervisor:start_link({local, Name}, ?MODULE, {supervisor, Children}),
    unlink(Pid).

%%% What is stuck

%% The writer does not own the socket, and the kernel's buffers do not grow. Returns the port of the peer.
deaf_peer() ->
    {ok, Listener} = gen_tcp:listen(0, [{ip, loopback}, {active, false}, {recbuf, 65536}]),
    {ok, Port} = inet:port(Listener),
    {ok, Socket} = gen_tcp:connect({127, 0, 0, 1}, Port, [{sndbuf, 65536}]),
    named(writer, fun() -> flood(Socket) end),
    Port.

flood(Socket) ->
    ok = gen_tcp:send(Socket, <<0:8000000>>), % send
    flood(Socket).

deaf_program() ->
    named(piper, fun() -> Port = open_port({spawn, "sleep 10"}, []),
                          every(0, fun() -> port_command(Port, <<0:8000000>>) end) end).

hung_callback() ->
    server(printer),
    gen_server:cast(printer, fun() -> {printed, forever()} end),
    callers(printer, ping).

held_lock() ->
    named(compactor, fun() -> global:trans({tree, self()}, fun forever/0) end),
    [spawn(fun() -> timer:sleep(50), global:trans({tree, self()}, fun() -> ok end) end) || _ <- [1, 2, 3]].

crossed_locks() ->
    [named(First, fun() -> global:set_lock({First, self()}), timer:sleep(50), global:set_lock({Second, self()}) end)
     || {First, Second} <- [{left, right}, {right, left}]].

child_calls_parent() ->
    supervisor(rooms, [child(lobby, fun() -> ok end)]),
    Init = fun() -> [_ | _] = supervisor:which_children(rooms) end, % init
    spawn(fun() -> supervisor:start_child(rooms, child(room, Init)) end).

slow_stop() ->
    supervisor(shards, [child(shard, fun() -> process_flag(trap_exit, true) end)]),
    gen_server:cast(shard, fun() -> put(on_stop, fun forever/0) end),
    spawn(fun() -> supervisor:terminate_child(shards, shard) end).

postponing() ->
    {ok, _} = gen_statem:start({local, channel}, ?MODULE, offline, []),
    callers(channel, request).

%% One caller gives back what it takes, and `poller` does not.
dry_pool() ->
    {ok, _} = gen_server:start({local, pool}, ?MODULE, {pool, [spawn(?MODULE, forever, []) || _ <- [1, 2]]}, []),
    gen_server:cast(pool, {give, gen_server:call(pool, take)}),
    named(poller, fun() -> [gen_server:call(pool, take) || _ <- [1, 2]], callers(pool, take), forever() end).

spinning() ->
    server(parser),
    gen_server:cast(parser, fun() -> spin(1) end),
    callers(parser, ping).

spin(Number) -> spin(Number * 31 rem 1000003). % spin

suspended() ->
    server(paused),
    gen_server:cast(paused, fun() -> every(50, fun() -> ok end) end),
    spawn(fun() -> timer:sleep(20), erlang:suspend_process(whereis(paused)), callers(paused, ping), forever() end).

%%% What grows

leak() -> named(lobby_door, fun() -> every(20, fun() -> spawn(?MODULE, forever, []) end) end).

timers() ->
    server(fetcher),
    spawn(fun() -> every(100, fun() -> fetcher ! poll end) end).

monitors() ->
    named(dashboard, fun forever/0),
    named(topics, fun() -> [monitor(process, dashboard) || _ <- lists:seq(1, 5000)],
                           every(50, fun() -> monitor(process, dashboard) end) end).

%% It returns once they are set.
crowd_of_monitors(Count) ->
    Self = self(),
    named(crowd, fun() -> [monitor(process, Self) || _ <- lists:seq(1, Count)], Self ! set,
                          every(50, fun() -> monitor(process, Self) end) end),
    receive set -> ok end.

table() ->
    named(visits, fun() -> ets:new(pages, [named_table, duplicate_bag]),
                           every(20, fun() -> ets:insert(pages, {make_ref(), lists:seq(1, 10000)}) end) end).

mailbox() ->
    server(archive),
    Slow = fun() -> timer:sleep(100) end,
    named(feeder, fun() -> every(20, fun() -> [gen_server:cast(archive, Slow) || _ <- lists:seq(1, 10)] end) end).

atoms() -> spawn(fun() -> every(5, fun() -> list_to_atom(ref_to_list(make_ref())) end) end).

%% Returns the port of the peer.
ports() ->
    {ok, Listener} = gen_tcp:listen(0, [{ip, loopback}, {backlog, 1000}]),
    {ok, Port} = inet:port(Listener),
    named(prober, fun() -> every(20, fun() -> {ok, _} = gen_tcp:connect({127, 0, 0, 1}, Port, []) end) end),
    Port.

%%% What only looks like that

healthy() ->
    {ok, Listener} = gen_tcp:listen(0, [{ip, loopback}]),
    [spawn(fun() -> {ok, _} = gen_tcp:accept(Listener) end) || _ <- lists:seq(1, 10)],
    spawn(fun() -> [begin spawn(?MODULE, forever, []), timer:sleep(10) end || _ <- lists:seq(1, 50)] end),
    {ok, _} = gen_server:start({local, news}, ?MODULE, {pool, []}, []),
    callers(news, take),
    server(long_poll),
    spawn(fun() -> gen_server:call(long_poll, fun() -> timer:sleep(60000) end, infinity) end),
    server(clock),
    clock ! poll,
    spawn(fun() -> every(15, fun() -> spawn(?MODULE, session, []) end) end).

session() ->
    global:trans({statistics, self()}, fun() -> ok end),
    timer:sleep(300).

%%% The behaviours

init({supervisor, Children}) -> {ok, {#{}, Children}};
init({pool, Free}) -> {ok, Free};
init(offline) -> {ok, offline, data};
init(Fun) -> Fun(), {ok, []}.

handle_call(take, _, [Item | Free]) -> {reply, {ok, Item}, Free};
handle_call(take, _, []) -> {noreply, []};
handle_call(ping, _, State) -> {reply, pong, State};
handle_call(Fun, _, State) -> {reply, Fun(), State}.

handle_cast({give, {ok, Item}}, Free) -> {noreply, [Item | Free]};
handle_cast(Fun, State) -> Fun(), {noreply, State}.

handle_info(poll, State) -> erlang:send_after(100, self(), poll), {noreply, State}.

terminate(_, _) -> [Fun() || Fun <- [get(on_stop)], is_function(Fun)].

callback_mode() -> handle_event_function.

handle_event({call, _}, _, offline, _) -> {keep_state_and_data, postpone}.
