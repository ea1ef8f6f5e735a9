#!/usr/bin/env escript
%%! -sname client@localhost -dist_listen false -start_epmd false
%% Prints each record that dbg:trace_client delivers: client.escript FILE, or PREFIX SUFFIX COUNT for a wrap set.
-mode(compile).

main([File]) -> read(File);
main([Prefix, Suffix, Count]) -> read({Prefix, wrap, Suffix, 1, list_to_integer(Count)}).

read(What) ->
    Self = self(),
    %% On a busy machine, a write for each record would take minutes.
    Handler = fun(end_of_trace, Lines) -> Self ! {done, Lines};
                 (Record, Lines) -> [Lines, unicode:characters_to_binary(io_lib:format("~w~n", [Record]))]
              end,
    Client = monitor(process, dbg:trace_client(file, What, {Handler, []})),
    receive
        {done, Lines} -> io:put_chars(iolist_to_binary(Lines));
        {'DOWN', Client, _, _, _} -> halt(1)
    end.
