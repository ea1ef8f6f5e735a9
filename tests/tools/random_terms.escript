#!/usr/bin/env escript
%% record SEED COUNT FILE: a traced process sends random terms; then the same terms follow in
%%                         the encodings that no VM writes by default.
%% check SEED COUNT FILE:  prints how many lines of FILE read back to those terms, and the others.
-mode(compile).

main([Action, Seed, Count, File]) ->
    rand:seed(exsss, list_to_integer(Seed)),
    Terms = [term(4) || _ <- lists:seq(1, list_to_integer(Count))],
    act(Action, Terms, File).

act("record", Terms, File) ->
    Port = (dbg:trace_port(file, File))(),
    Sink = spawn(timer, sleep, [infinity]),
    erlang:trace(self(), true, [send, timestamp, {tracer, Port}]),
    [Sink ! Term || Term <- Terms],
    erlang:trace(self(), false, [all]),
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, _, Delivered} -> ok end,
    [port_command(Port, term_to_binary({trace, self(), send, Term, Sink}, [compressed, {minor_version, 0}]))
     || Term <- Terms],
    port_close(Port);
act("check", Terms, File) ->
    {ok, Text} = file:read_file(File),
    Lines = string:split(unicode:characters_to_list(Text), "\n", all),
    Wrong = [Pair || {Term, Line} = Pair <- lists:zip(Terms ++ Terms, Lines), parse(Line) =/= {ok, Term}],
    io:format("~b read back~n", [length(Lines) - length(Wrong)]),
    [io:format("~w~n", [Pair]) || Pair <- lists:sublist(Wrong, 3)].

parse(Line) ->
    case erl_scan:string(Line ++ " .") of
        {ok, Tokens, _} -> erl_parse:parse_term(Tokens);
        Error -> Error
    end.

term(0) -> leaf();
term(Depth) ->
    Children = [term(Depth - 1) || _ <- lists:seq(1, rand:uniform(4) - 1)],
    case rand:uniform(8) of
        1 -> list_to_tuple(Children);
        2 -> Children;
        3 -> Children ++ leaf();
        4 -> maps:from_list([{leaf(), Child} || Child <- Children]);
        5 -> [{atom(), Child} || Child <- Children];
        6 -> maps:from_list([{atom(), Child} || Child <- Children]);
        7 -> maps:from_list([{'__struct__', atom()} | [{atom(), Child} || Child <- Children]]);
        _ -> leaf()
    end.

leaf() ->
    case rand:uniform(11) of
        1 -> rand:uniform(600) - 300;
        2 -> pick([1, -1]) * ((1 bsl pick([31, 32, 63, 64, 2040, 8192, 8200])) + rand:uniform(3) - 2);
        3 -> <<Float/float>> = <<(rand:uniform(2)):1, (rand:uniform(2047) - 1):11, (rand:uniform(1 bsl 52)):52>>, Float;
        4 -> pick([0.0, 0.1, 100.0, 1.0e22, 5.0e-324]);
        5 -> atom();
        6 -> characters();
        7 -> unicode:characters_to_binary(characters());
        8 -> rand:bytes(rand:uniform(6) - 1);
        9 -> Size = rand:uniform(30), <<Bits:Size/bits, _/bits>> = rand:bytes(4), Bits;
        10 -> erlang:make_fun(pick([lists, 'Elixir.Enum', 'a b']), pick([map, 'empty?', 'if']), rand:uniform(3));
        11 -> [rand:uniform(70000) || _ <- lists:seq(1, rand:uniform(3))]
    end.

atom() ->
    pick([list_to_atom(characters()), list_to_atom(characters()), ok, nil, true, 'maybe', 'fun', 'A', a@b, 'a?',
          'Elixir', 'Elixir.A.B', 'Elixir.a', 'Elixir.Elixir.A', do]).

characters() ->
    Alphabet = pick(["abc_", "ab \"'\\#{}~$\t\n", "aåÿ", "aこ😀я", [0, 27, 127, 16#85, 16#A0, 16#202E, 16#FEFF, $a]]),
    [pick(Alphabet) || _ <- lists:seq(1, rand:uniform(7) - 1)].

pick(List) -> lists:nth(rand:uniform(length(List)), List).
