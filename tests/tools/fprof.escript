#!/usr/bin/env escript
%% Prints fprof's own analysis of a trace: each function, its calls and its own milliseconds.
%% With `totals`, the processes are summed, and the milliseconds with callees come before the own.
main([Trace]) ->
    [io:format("~ts:~ts/~b ~b ~f~n", [M, F, A, Count, Own]) || {{M, F, A}, Count, _, Own} <- analyse(Trace, [])];
main([Trace, "totals"]) ->
    [io:format("~ts:~ts/~b ~b ~f ~f~n", [M, F, A, Count, Total, Own])
     || {{M, F, A}, Count, Total, Own} <- analyse(Trace, [{totals, true}, {details, false}])].

analyse(Trace, Options) ->
    Report = Trace ++ ".analysis",
    Output = group_leader(),
    group_leader(whereis(standard_error), self()), % fprof reports its progress
    ok = fprof:profile([{file, Trace}]),
    ok = fprof:analyse([{dest, Report} | Options]),
    group_leader(Output, self()),
    {ok, Terms} = file:consult(Report),
    [Figures || {_, Figures, _} <- Terms].
