#!/usr/bin/env escript
%%! -sname figures@localhost -dist_listen false -start_epmd false
%% Erlang's own reading of a trace with wall times, for the statistics: lines of tab-separated words.
-mode(compile).

main([File]) ->
    {ok, Data} = file:read_file(File),
    lists:foldl(fun figures/2, #{}, [binary_to_term(T) || <<0, N:32, T:N/binary>> <= Data]).

figures(Event, Open) ->
    [_, Who, Tag | Rest] = tuple_to_list(Event),
    say([event, Tag, Who]),
    Micros = case lists:last(Rest) of {M, S, U} when is_integer(M) -> (M * 1000000 + S) * 1000000 + U; _ -> 0 end,
    [say([binary, binary:encode_hex(B)]) || Tag =:= send, B <- binaries(Rest), B =/= <<>>],
    figures(Tag, Who, Rest, Micros, Open).

figures(send, Who, [Message, To | _], Micros, Open) ->
    case Message of
        {Tag, _} when is_map_key(Tag, Open) ->
            {Caller, Request, Asked} = map_get(Tag, Open),
            say([message, Who, Caller]),
            say([reply, Who, Request, Micros - Asked]),
            Open;
        {'$gen_call', {_, Tag}, Request} ->
            say([message, Who, To]),
            Open#{Tag => {Who, if is_tuple(Request) -> element(1, Request); true -> Request end, Micros}};
        {ack, Who, _} ->
            say([message, Who, To]),
            say([start, Who, Micros - map_get({born, Who}, Open)]),
            Open;
        _ ->
            say([message, Who, To]),
            Open
    end;
figures(spawn, _, [Child | _], Micros, Open) ->
    maps:merge(#{{born, Child} => Micros}, Open);
figures(spawned, Who, _, Micros, Open) ->
    maps:merge(#{{born, Who} => Micros}, Open);
figures('receive', Who, [{'DOWN', _, process, Pid, _} | _], _, Open) ->
    say([down, Pid, Who]),
    Open;
figures(call, Who, _, Micros, Open) ->
    Open#{Who => [{Micros, 0} | maps:get(Who, Open, [])]};
figures(Tag, Who, [{M, F, A} | _], Micros, Open) when Tag =:= return_from; Tag =:= exception_from ->
    [{Start, InCallees} | Outer] = map_get(Who, Open),
    say([Tag, io_lib:format("~s:~s/~b", [M, F, A]), Micros - Start, Micros - Start - InCallees]),
    Open#{Who => case Outer of [{At, In} | More] -> [{At, In + Micros - Start} | More]; [] -> [] end};
figures(Tag, Who, _, Micros, Open) when Tag =:= gc_minor_start; Tag =:= gc_major_start ->
    Open#{{gc, Who} => Micros};
figures(Tag, Who, _, Micros, Open) when Tag =:= gc_minor_end; Tag =:= gc_major_end ->
    say([collection, Who, Micros - map_get({gc, Who}, Open)]),
    Open;
figures(_, _, _, _, Open) ->
    Open.

binaries(B) when is_binary(B) -> [B];
binaries(T) when is_tuple(T) -> binaries(tuple_to_list(T));
binaries(M) when is_map(M) -> binaries(maps:to_list(M));
binaries([H | T]) -> binaries(H) ++ binaries(T);
binaries(_) -> [].

say(Words) -> io:put_chars([lists:join($\t, lists:map(fun word/1, Words)), $\n]).

word(Pid) when is_pid(Pid) -> [$<, atom_to_list(node(Pid)), string:find(pid_to_list(Pid), ".")];
word(Atom) when is_atom(Atom) -> atom_to_list(Atom);
word(Text) when is_list(Text); is_binary(Text) -> Text;
word(Other) -> io_lib:format("~w", [Other]).
