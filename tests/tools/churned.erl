%% The node's side of churn.escript.
-module(churned).
-export([start/0, has_janitor/1, remains/1]).

%% Calls, births, crashes, log events, large terms, and work on both kinds of dirty scheduler.
start() ->
    logger:set_primary_config(level, error),
    logger:remove_handler(default),
    Large = lists:seq(1, 200000),
    Jobs = [fun() -> [shop:run(cart, lists:seq(1, N)) || N <- lists:seq(1, 50)] end,
            fun() -> spawn(fun() -> logger:error("~p", [failed]), exit(failed) end) end,
            fun() -> self() ! Large, receive _ -> garbage_collect() end end,
            fun() -> self() ! prim_file:read_file_info("/"), receive _ -> ok end end],
    [spawn(fun Loop() -> Job(), timer:sleep(2), Loop() end) || Job <- Jobs],
    ok.

%% For the few microseconds before that, a kill would leave the agent's code loaded, though nothing else.
has_janitor(Guard) ->
    {links, Links} = process_info(Guard, links),
    lists:any(fun(Pid) -> process_info(Pid, trap_exit) =:= {trap_exit, true} end, Links).

remains(Module) ->
    {ok, Maps} = file:read_file("/proc/self/maps"),
    {ok, Files} = file:list_dir(os:getenv("TMPDIR")),
    Sessions = erlang:system_info(otp_release) >= "27" andalso length(apply(trace, session_info, [all])) > 1,
    [code || erlang:module_loaded(Module) orelse erlang:check_old_code(Module)]
        ++ [library || binary:match(Maps, <<"tracer.so">>) =/= nomatch]
        ++ [session || Sessions]
        ++ [flags || What <- [new_processes, whereis(cart)], erlang:trace_info(What, flags) =/= {flags, []}]
        ++ [pattern || What <- [send, 'receive'], erlang:trace_info(What, match_spec) =/= {match_spec, true}]
        ++ [pattern || erlang:trace_info({lists, seq, 2}, all) =/= {all, false}]
        ++ [table || Table <- ets:all(), lists:prefix("erltrace", atom_to_list(ets:info(Table, name)))]
        ++ Files.
