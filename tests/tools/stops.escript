#!/usr/bin/env escript
%%! +S 2:2 -start_epmd false
%% stops.escript FILE stops supervisors in many ways while dbg traces to FILE. With - for FILE, nothing is traced.
%% Each scene has processes with names of its own.
-module(stops).
-mode(compile).
-export([main/1, start/2, stop/1, worker/2, flaky/1, init/1, handle_call/3, handle_cast/2, terminate/2]).

main([File]) ->
    logger:update_handler_config(default, config, #{burst_limit_enable => false}),
    process_flag(trap_exit, true),
    File =:= "-" orelse begin
        {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
        {ok, _} = dbg:p(all, [timestamp, send, 'receive', procs])
    end,
    [begin Scene(), timer:sleep(30) end
     || Scene <- [fun brutal/0, fun dynamic/0, fun slow/0, fun slow_dynamic/0, fun application/0, fun murder/0,
                  fun told_by_sys/0, fun shared_limit/0, fun failed_starts/0, fun significant/0]],
    File =:= "-" orelse dbg:flush_trace_port().

%% A child is killed by terminate_child, and another when its supervisor stops. That one takes a linked process along.
brutal() ->
    Supervisor = supervisor(brutal_sup, #{}, [child(brutal_one, plain, brutal_kill), child(brutal_two, linked, brutal_kill)]),
    ok = supervisor:terminate_child(Supervisor, brutal_one),
    shut_down(Supervisor).

dynamic() ->
    Supervisor = supervisor(dynamic_sup, #{strategy => simple_one_for_one}, [template(brutal_kill)]),
    [{ok, _} = supervisor:start_child(Supervisor, [Name, plain]) || Name <- [dynamic_one, dynamic_two]],
    shut_down(Supervisor).

%% The children that stop before and after the slow one do so as they should.
slow() ->
    shut_down(supervisor(slow_sup, #{}, [child(slow_last, plain, brutal_kill), child(slow_next, plain, 1000),
                                         child(slow_one, slow, 200), child(slow_first, plain, brutal_kill)])).

slow_dynamic() ->
    Supervisor = supervisor(slow_dynamic_sup, #{strategy => simple_one_for_one}, [template(150)]),
    {ok, _} = supervisor:start_child(Supervisor, [slow_dynamic, slow]),
    shut_down(Supervisor).

%% The application's master kills a process that nobody supervises.
application() ->
    ok = application:load({application, stray_app, [{mod, {?MODULE, []}}]}),
    ok = application:start(stray_app),
    ok = application:stop(stray_app).

murder() ->
    Supervisor = supervisor(murder_sup, #{intensity => 9}, [child(murdered, plain, brutal_kill)]),
    exit(whereis(murdered), kill),
    timer:sleep(30),
    shut_down(Supervisor).

%% The order to stop is in the supervisor's mailbox before the news of the crash, and both wait there for a while.
told_by_sys() ->
    Supervisor = supervisor(told_sup, #{intensity => 0}, [child(told_child, plain, 1000)]),
    erlang:suspend_process(Supervisor),
    spawn(sys, terminate, [Supervisor, shutdown]),
    timer:sleep(20),
    crash(told_child),
    timer:sleep(150),
    erlang:resume_process(Supervisor),
    await(Supervisor).

shared_limit() ->
    Names = [limit_one, limit_two, limit_three],
    Supervisor = supervisor(limit_sup, #{intensity => 2}, [child(Name, plain, 1000) || Name <- Names]),
    lists:foreach(fun crash/1, Names),
    await(Supervisor).

failed_starts() ->
    Table = ets:new(starts, [public]),
    Supervisor = supervisor(start_sup, #{intensity => 3}, [#{id => flaky, start => {?MODULE, flaky, [Table]}}]),
    crash(flaky),
    await(Supervisor).

significant() ->
    Child = (child(significant, plain, 1000))#{restart => temporary, significant => true},
    Supervisor = supervisor(significant_sup, #{auto_shutdown => any_significant}, [Child]),
    crash(significant),
    await(Supervisor).

supervisor(Name, Flags, Children) ->
    {ok, Supervisor} = supervisor:start_link({local, Name}, ?MODULE, {supervisor, Flags, Children}),
    Supervisor.

child(Name, Manner, Shutdown) -> #{id => Name, start => {?MODULE, worker, [Name, Manner]}, shutdown => Shutdown}.
template(Shutdown) -> #{id => any, start => {?MODULE, worker, []}, shutdown => Shutdown}.

crash(Name) -> gen_server:cast(Name, crash), timer:sleep(30).
shut_down(Supervisor) -> exit(Supervisor, shutdown), await(Supervisor).
await(Supervisor) -> receive {'EXIT', Supervisor, _} -> ok end.

start(_, _) ->
    register(stray, spawn(timer, sleep, [infinity])),
    {ok, supervisor(stray_sup, #{}, [])}.

stop(_) -> ok.

worker(Name, Manner) -> gen_server:start_link({local, Name}, ?MODULE, Manner, []).

%% It starts only once.
flaky(Table) -> worker(flaky, case ets:insert_new(Table, {started}) of true -> plain; false -> refusing end).

init({supervisor, Flags, Children}) -> {ok, {Flags, Children}};
init(refusing) -> {stop, {shutdown, no_database}};
init(linked) -> register(brutal_helper, spawn_link(timer, sleep, [infinity])), {ok, linked};
init(Manner) -> process_flag(trap_exit, Manner =:= slow), {ok, Manner}.

handle_call(_, _, Manner) -> {reply, ok, Manner}.
handle_cast(crash, Manner) -> {stop, broken, Manner}.

terminate(_, slow) -> timer:sleep(infinity);
terminate(_, _) -> ok.
