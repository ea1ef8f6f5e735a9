%% Ways for a process to be killed, and for a table to go. Each scene returns when it is over.
-module(mishaps).
-export([kill/1, purge/0, outgrow/1, stop_child/1, own/2, lose/2, init/1, terminate/2, wait/0]).

named(Name, Fun) ->
    Pid = spawn(Fun),
    register(Name, Pid),
    Pid.

wait() -> receive never -> ok end.

await(Pid) ->
    Monitor = monitor(process, Pid),
    receive {'DOWN', Monitor, _, _, _} -> ok end.

%% Returns the line of the call.
kill(Reason) ->
    Victim = named(victim, fun wait/0),
    named(killer, fun() -> receive go -> exit(Victim, Reason), wait() end end) ! go, Line = ?LINE,
    await(Victim),
    Line.

purge() ->
    Forms = [{attribute, 1, module, stale}, {attribute, 1, export, [{run, 0}]},
             {function, 1, run, 0, [{clause, 1, [], [], [{'receive', 1, [{clause, 1, [{atom, 1, never}], [],
                                                                          [{atom, 1, ok}]}]}]}]}],
    {ok, stale, Code} = compile:forms(Forms),
    {module, _} = code:load_binary(stale, "", Code),
    Victim = named(victim, fun stale:run/0),
    timer:sleep(20),
    named(deployer, fun() -> receive go -> [code:load_binary(stale, "", Code) || _ <- [1, 2]], wait() end end) ! go,
    await(Victim).

outgrow(IsLogged) ->
    Limit = #{size => 10000, kill => true, error_logger => IsLogged},
    Victim = named(victim, fun() -> process_flag(max_heap_size, Limit), receive go -> grow([]) end end),
    Victim ! go,
    await(Victim),
    timer:sleep(100).

grow(List) -> grow([make_ref() | List]).

%% The child never gets done with stopping.
stop_child(Shutdown) ->
    Child = #{id => child, start => {gen_server, start_link, [{local, victim}, ?MODULE, child, []]},
              shutdown => Shutdown},
    {ok, Supervisor} = supervisor:start_link({local, boss}, ?MODULE, [Child]),
    supervisor:terminate_child(Supervisor, child).

init(child) -> process_flag(trap_exit, true), {ok, state};
init(Children) -> {ok, {#{}, Children}}.

terminate(_, state) -> wait().

%% Returns a table of the process `Name`, which runs the first fun that it is sent and then ends.
own(Name, Options) ->
    Caller = self(),
    named(Name, fun() -> Caller ! {table, ets:new(prices, [public | Options])}, receive Fun -> Fun() end end),
    receive {table, Table} -> Table end.

lose(Owner, LastDeed) ->
    Pid = whereis(Owner),
    Pid ! LastDeed,
    await(Pid).
