%% The Erlang side of the benchmark: what people would use without erltrace, and an fprof recording.
-module(baseline).
-export([main/1]).

main([]) ->
    ok;
main(["count", File]) ->
    client(File, fun(_) -> ok end);
main(["print", File]) ->
    client(File, fun(Event) -> io:format("~0p~n", [Event]) end);
main(["grep", File, Number]) ->
    {ok, Fd} = file:open(File, [read, raw, binary]),
    Needle = binary:compile_pattern(<<(list_to_integer(Number)):32, 0:32>>),
    io:format("~b~n", [grep(Fd, <<>>, Needle, list_to_pid("<0." ++ Number ++ ".0>"), 0)]);
main(["match", File]) ->
    {ok, Fd} = file:open(File, [read, raw, binary]),
    io:format("~b~n", [match(Fd, <<>>, 0)]);
main(["profile", File]) ->
    ok = fprof:profile([{file, File}]);
main(["record", File, Events]) ->
    Work = fun(N) ->
                   Numbers = lists:sort([rand:uniform(N) || _ <- lists:seq(1, 20)]),
                   dict:size(dict:from_list([{X, string:uppercase(integer_to_list(X, 16))} || X <- Numbers]))
           end,
    Work(9),
    fprof:apply(fun() -> lists:foreach(Work, lists:seq(1, list_to_integer(Events) div 1400)) end, [], [{file, File}]).

client(File, Handle) ->
    Self = self(),
    dbg:trace_client(file, File, {fun(end_of_trace, _) -> Self ! done; (Event, _) -> Handle(Event) end, ok}),
    receive done -> ok end.

%% Raw reads, binary:match, and binary_to_term only on the hits.
grep(Fd, <<0, Size:32, Record:Size/binary, Rest/binary>>, Needle, Pid, Count) ->
    Hit = binary:match(Record, Needle) =/= nomatch andalso holds(binary_to_term(Record), Pid),
    grep(Fd, Rest, Needle, Pid, if Hit -> Count + 1; true -> Count end);
grep(Fd, Rest, Needle, Pid, Count) ->
    case file:read(Fd, 1 bsl 20) of
        {ok, More} -> grep(Fd, <<Rest/binary, More/binary>>, Needle, Pid, Count);
        eof -> Count
    end.

holds(Pid, Pid) -> true;
holds([Head | Tail], Pid) -> holds(Head, Pid) orelse holds(Tail, Pid);
holds(Tuple, Pid) when is_tuple(Tuple) -> holds(tuple_to_list(Tuple), Pid);
holds(Map, Pid) when is_map(Map) -> holds(maps:to_list(Map), Pid);
holds(Fun, Pid) when is_function(Fun) -> holds(element(2, erlang:fun_info(Fun, env)), Pid);
holds(_, _) -> false.

%% What one would write for a shape at any depth: decode each record, and walk it.
match(Fd, <<0, Size:32, Record:Size/binary, Rest/binary>>, Count) ->
    match(Fd, Rest, case has_shape(binary_to_term(Record)) of true -> Count + 1; false -> Count end);
match(Fd, Rest, Count) ->
    case file:read(Fd, 1 bsl 20) of
        {ok, More} -> match(Fd, <<Rest/binary, More/binary>>, Count);
        eof -> Count
    end.

has_shape({order, _, #{vip := true}, _, _, _}) -> true;
has_shape([Head | Tail]) -> has_shape(Head) orelse has_shape(Tail);
has_shape(Tuple) when is_tuple(Tuple) -> has_shape(tuple_to_list(Tuple));
has_shape(Map) when is_map(Map) -> has_shape(maps:keys(Map)) orelse has_shape(maps:values(Map));
has_shape(_) -> false.
