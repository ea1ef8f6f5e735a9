%% Traces a process that does a few things, each of which keeps OTP's logger, io system or code
%% server busy: escript chatter.escript FILE
-mode(compile).

main([File]) ->
    ok = logger:add_handler(to_file, logger_std_h, #{config => #{file => File ++ ".log"}}),
    Main = self(),
    Worker = spawn(fun() -> receive go -> work(), Main ! done end end),
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    {ok, _} = dbg:p(all, [m, procs, ports, timestamp]),
    Worker ! go,
    receive done -> timer:sleep(100) end,
    dbg:flush_trace_port(),
    dbg:stop().

work() ->
    logger:warning("first line"),
    io:format("printed~n"),
    {module, _} = code:ensure_loaded(erl_tar),
    {_, Monitor} = spawn_opt(fun() -> ok end, [link, monitor]),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    logger:warning("second line").
