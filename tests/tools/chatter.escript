%% Traces a process that does a few things, each of which keeps OTP's logger, io system or code
%% server busy: escript chatter.escript FILE
-mode(compile).

main([File]) ->
    ok = logger:add_handler(to_file, logger_std_h, #{config => #{file => File ++ ".log"}}),
    Main = self(),
    Worker = spawn(fun() -> receive go -> work(), Main ! done end end),
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    {ok, _} = dbg:p(all, [m, procs, ports, running, garbage_collection, timestamp]),
    Worker ! go,
    receive done -> ok end,
    [ok, ok] = [logger_std_h:filesync(Handler) || Handler <- [default, to_file]],
    dbg:flush_trace_port(),
    dbg:stop().

work() ->
    logger:warning("first line"),
    true = garbage_collect(),
    io:format("printed~n"),
    {module, _} = code:ensure_loaded(erl_tar),
    {_, Monitor} = spawn_opt(fun() -> ok end, [link, monitor]),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    logger:warning("second line").
