#!/usr/bin/env escript
%% troubles.escript FILE: runs OTP's own supervisors and servers into each kind of trouble, and into some that only
%% look like it. Every process has a registered name, by which the tests know it. With - for FILE, it records nothing.
-module(troubles).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2, handle_info/2, start/1, start_tree/3]).

main([File]) ->
    logger:remove_handler(default),
    [ok = logger:add_handler(Name, logger_std_h, #{config => #{type => standard_error},
                                                   formatter => {logger_formatter, #{legacy_header => IsLegacy}}})
     || {Name, IsLegacy} <- [{first, false}, {second, true}]],
    Scenes = [fun give_up/0, fun stop_on_purpose/0, fun temporary/0, fun cascade/0, fun deadlock/0, fun crossing/0,
              fun asks_its_supervisor/0, fun logs/0],
    {Director, Monitor} = spawn_monitor(fun() -> receive go -> lists:foreach(fun play/1, Scenes) end end),
    File =:= "-" orelse record(File, Director),
    Director ! go,
    receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason end,
    File =:= "-" orelse dbg:flush_trace_port().

record(File, Director) ->
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    {ok, _} = dbg:p(Director, [timestamp, send, 'receive', procs, set_on_spawn]).

play(Scene) ->
    {_, Monitor} = spawn_monitor(fun() -> process_flag(trap_exit, true), Scene() end),
    receive {'DOWN', Monitor, _, _, Reason} -> normal = Reason end.

%% fragile crashes twice under a supervisor that allows one restart, and takes sibling and a subtree with it each time.
give_up() ->
    Subtree = #{id => sub, type => supervisor, start => {?MODULE, start_tree, [sub_sup, #{}, [child(leaf)]]}},
    {ok, Top} = start_tree(top_sup, #{strategy => one_for_all, intensity => 1},
                           [child(sibling), Subtree, child(fragile)]),
    crash(fragile),
    supervisor:which_children(Top),
    crash(fragile),
    await_exit(Top).

stop_on_purpose() ->
    {ok, Calm} = start_tree(calm_sup, #{}, [child(recovers), child(bystander)]),
    crash(recovers),
    supervisor:which_children(Calm),
    exit(Calm, shutdown),
    await_exit(Calm).

%% Two crashes that have nothing to do with each other, though the second child is started just after the first.
temporary() ->
    {ok, Pool} = start_tree(pool_sup, #{strategy => simple_one_for_one},
                            [#{id => job, restart => temporary, start => {?MODULE, start, []}}]),
    [begin {ok, _} = supervisor:start_child(Pool, [Name]), crash(Name) end || Name <- [job_one, job_two]],
    gen_server:stop(Pool, shutdown, infinity).

cascade() ->
    [start(Name) || Name <- [front, middle, back, latecomer]],
    catch gen_server:call(front, {pass, [middle, back], crash}),
    catch gen_server:call(latecomer, {pass, [back], ping}).

deadlock() ->
    [start(Name) || Name <- [left, right, customer]],
    Stuck = gen_server:send_request(left, {pass, [right, left], ping}),
    timer:sleep(20),
    catch gen_server:call(customer, {pass, [right], ping}),
    gen_server:wait_response(Stuck, infinity).

%% Each sends the other a request, and goes back to its loop.
crossing() ->
    [start(Name) || Name <- [east, west]],
    [sys:suspend(Name) || Name <- [east, west]],
    gen_server:cast(east, {ask, west}),
    gen_server:cast(west, {ask, east}),
    [sys:resume(Name) || Name <- [east, west]],
    timer:sleep(50),
    [gen_server:stop(Name) || Name <- [east, west]].

asks_its_supervisor() ->
    {ok, Busy} = start_tree(busy_sup, #{}, [child(nosy)]),
    gen_server:stop(Busy).

logs() ->
    register(handler, self()),
    logger:warning("only a warning"),
    logger:error("cannot price ~p", [{item, 7}]),
    logger:alert("out of stock").

crash(Name) ->
    Pid = whereis(Name),
    Monitor = monitor(process, Pid),
    gen_server:cast(Name, crash),
    receive {'DOWN', Monitor, _, _, _} -> timer:sleep(10) end.

await_exit(Pid) -> receive {'EXIT', Pid, _} -> ok end.

child(Name) -> #{id => Name, start => {?MODULE, start, [Name]}}.

start(Name) -> gen_server:start_link({local, Name}, ?MODULE, Name, []).

start_tree(Name, Flags, Children) -> supervisor:start_link({local, Name}, ?MODULE, {tree, Flags, Children}).

init({tree, Flags, Children}) -> {ok, {Flags, Children}};
init(nosy) -> {ok, catch gen_server:call(busy_sup, which_children, 50)};
init(Name) -> {ok, Name}.

handle_call({pass, [], Request}, From, Name) -> handle_call(Request, From, Name);
handle_call({pass, [Next | Rest], Request}, _, Name) ->
    {reply, gen_server:call(Next, {pass, Rest, Request}, patience(Name)), Name};
handle_call(crash, _, Name) -> {reply, maps:get(price, #{name => Name}) + lists:nth(5, [Name]), Name};
handle_call(ping, _, Name) -> {reply, pong, Name}.

patience(left) -> 200;
patience(_) -> 5000.

handle_cast(crash, Name) -> {noreply, [lists:nth(5, [Name])]};
handle_cast({ask, Other}, Name) -> gen_server:send_request(Other, ping), {noreply, Name}.

handle_info(_, Name) -> {noreply, Name}.
