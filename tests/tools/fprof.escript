#!/usr/bin/env escript
%% Prints fprof's own analysis of a trace: each function, its calls and its own milliseconds.
main([Trace]) ->
    Report = Trace ++ ".analysis",
    Output = group_leader(),
    group_leader(whereis(standard_error), self()), % fprof reports its progress
    ok = fprof:profile([{file, Trace}]),
    ok = fprof:analyse([{dest, Report}]),
    {ok, Terms} = file:consult(Report),
    [io:format(Output, "~ts:~ts/~b ~b ~f~n", [M, F, A, Count, Own]) || {_, {{M, F, A}, Count, _, Own}, _} <- Terms].
