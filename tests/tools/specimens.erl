%% Seeded random terms of every type, and Erlang's own judgement of what a tracer has made of them.
-module(specimens).
-export([random/2, giants/0, send_all/1, judge/3]).

-define(CUT, '$erltrace_cut').

random(Seed, Count) ->
    rand:seed(exsss, Seed),
    [term(rand:uniform(5) - 1) || _ <- lists:seq(1, Count)].

term(0) ->
    leaf();
term(Depth) ->
    Children = [term(rand:uniform(Depth) - 1) || _ <- lists:seq(1, pick([0, 1, 2, 2, 3, 3, 5, 8]))],
    Many = fun() -> [leaf() || _ <- lists:seq(1, pick([31, 32, 33, 255, 256, 257]))] end,
    case rand:uniform(24) of
        1 -> list_to_tuple(Many());
        2 -> Many();
        3 -> maps:from_list([{{rand:uniform(1000), plain_leaf()}, Child} || Child <- Many()]);
        4 -> maps:from_list([{Child, Child} || Child <- Children]);
        N when N < 8 -> Children ++ leaf();
        N when N < 13 -> Children;
        N when N < 18 -> maps:from_list([{plain_leaf(), Child} || Child <- Children]);
        _ -> list_to_tuple(Children)
    end.

%% No tracer can keep these whole.
leaf() ->
    Held = rand:bytes(3),
    case rand:uniform(40) of
        1 -> fun() -> Held end;
        2 -> <<(rand:uniform(100)):(rand:uniform(30))>>;
        3 -> 1 bsl 20000;
        4 -> native_record();
        _ -> plain_leaf()
    end.

plain_leaf() ->
    Node = <<100, 0, 8, "far@away">>,
    case rand:uniform(17) of
        1 -> rand:uniform(600) - 300;
        2 -> pick([1, -1]) * ((1 bsl pick([8, 27, 31, 32, 59, 63, 64, 2040, 2048])) + rand:uniform(3) - 2);
        3 -> <<Float/float>> = <<(rand:uniform(2)):1, (rand:uniform(2047) - 1):11, (rand:uniform(1 bsl 52)):52>>, Float;
        4 -> pick([0.0, -1 * 0.0, 5.0e-324, [], {}, #{}, <<>>]);
        5 -> list_to_atom(characters(pick([0, 1, 5, 30, 90, 255])));
        6 -> pick([ok, true, undefined, nil, trace, discard]);
        7 -> characters(pick([1, 2, 7, 60, 300]));
        8 -> rand:bytes(pick([1, 5, 64, 65, 300]));
        9 -> <<_:3, Unaligned:70/binary, _/bits>> = rand:bytes(80), Unaligned;
        10 -> erlang:make_fun(pick([lists, 'Elixir.Enum', 'a b']), pick([map, 'empty?']), rand:uniform(3));
        11 -> pick(processes());
        12 -> pick(erlang:ports());
        13 -> pick([make_ref(), alias(), atomics:new(1, [])]);
        14 -> binary_to_term(<<131, 88, Node/binary, (rand:uniform(30000)):32, 0:32, 7:32>>);
        15 -> binary_to_term(<<131, 89, Node/binary, (rand:uniform(30000)):32, 7:32>>);
        16 -> binary_to_term(<<131, 90, 3:16, Node/binary, 7:32, (rand:uniform(30000)):32, 1:32, 2:32>>);
        17 -> [rand:uniform(256) - 1 || _ <- lists:seq(1, rand:uniform(4))]
    end.

%% #m:r{f = 1}, where the release has those.
native_record() ->
    try binary_to_term(<<131, 67, 1:32, 0, 119, 1, $m, 119, 1, $r, 119, 1, $f, 97, 1>>) catch error:badarg -> none end.

characters(Count) ->
    Alphabet = pick(["abc_", [0, $\n, 127, 255], "aåÿ", "aこ😀я"]),
    [pick(Alphabet) || _ <- lists:seq(1, Count)].

pick(List) -> lists:nth(rand:uniform(length(List)), List).

%% Each would take a tracer that looks at all of it far too long, or too deep.
giants() ->
    Nest = fun(Wrap, Times) -> lists:foldl(fun(_, Inner) -> Wrap(Inner) end, leaf, lists:seq(1, Times)) end,
    Graph = Nest(fun(Part) -> {Part, Part} end, 60),
    Keyed = #{{lists:seq(1, 9000), fun() -> Graph end} => 1},
    <<_:1, Unaligned:3000000/binary, _/bits>> = binary:copy(<<1>>, 3000001),
    [Graph, Nest(fun(Part) -> [Part | Part] end, 60), Nest(fun(Part) -> #{a => Part, b => Part} end, 60),
     Nest(fun(Part) -> {Part} end, 100000), Nest(fun(Part) -> [Part, 1] end, 100000),
     Nest(fun(Part) -> #{Part => 1} end, 10000), fun() -> Graph end, lists:duplicate(100000, Keyed),
     lists:duplicate(100000, Unaligned), lists:duplicate(100000, 1 bsl 16000), lists:duplicate(70000, $a),
     erlang:make_tuple(1000000, 0), maps:from_list([{N, N} || N <- lists:seq(1, 100000)]), 1 bsl 4000000].

%% A message to oneself is not copied, and gives a send and a receive.
send_all(Terms) ->
    lists:foreach(fun({_, Number, _} = Specimen) ->
                      self() ! Specimen,
                      receive {specimen, Number, _} -> Number rem 20 =:= 0 andalso timer:sleep(2) end
                  end, numbered(Terms)).

numbered(Terms) -> lists:zipwith(fun(Number, Term) -> {specimen, Number, Term} end, lists:seq(1, length(Terms)), Terms).

is_specimen({specimen, _, _}) -> true;
is_specimen(_) -> false.

%% Returns how many terms came whole and how many were cut, and the numbers of those that are wrong. These are negated,
%% so that they do not print as text.
judge(Terms, Records, Budget) ->
    Specimens = fun(Tag) -> [Got || Event <- Records, element(1, Event) =:= trace_ts, element(3, Event) =:= Tag,
                                    Got <- [element(4, Event)], Got =:= ?CUT orelse is_specimen(Got)] end,
    Verdicts = [{N, verdict(Original, Got, Again, Budget)}
                || {{_, N, _} = Original, Got, Again}
                       <- lists:zip3(numbered(Terms), Specimens(send), Specimens('receive'))],
    [length([N || {N, whole} <- Verdicts]), length([N || {N, cut} <- Verdicts]), [-N || {N, wrong} <- Verdicts]].

%% Only a tiny budget may cost a message its outer shape. The Erlang tracer merely estimates sizes, so the budget has a
%% margin on both sides.
verdict(_, ?CUT, _, Budget) when Budget > 1024 ->
    wrong;
verdict(Original, Got, Again, Budget) ->
    Encoded = term_to_binary(Got),
    case Encoded =:= term_to_binary(Again) andalso byte_size(Encoded) < 2 * Budget andalso is_part(Got, Original) of
        false -> wrong;
        true when Got =:= Original -> case Encoded =:= term_to_binary(Original) of true -> whole; false -> wrong end;
        true -> case must_be_whole([Original], Budget div 2) of true -> wrong; false -> cut end
    end.

%% Whether the terms take no more than this, and have nothing that is always cut.
must_be_whole(_, Room) when Room < 0 -> false;
must_be_whole([], _) -> true;
must_be_whole([[Head | Tail] | Rest], Room) -> must_be_whole([Head, Tail | Rest], Room - 5);
must_be_whole([Tuple | Rest], Room) when is_tuple(Tuple) -> must_be_whole(tuple_to_list(Tuple) ++ Rest, Room - 5);
must_be_whole([Map | Rest], Room) when is_map(Map) -> must_be_whole(maps:to_list(Map) ++ Rest, Room - 5);
must_be_whole([Leaf | Rest], Room) ->
    IsPlain = if
                  is_function(Leaf) -> erlang:fun_info(Leaf, type) =:= {type, external};
                  is_integer(Leaf) -> abs(Leaf) < 1 bsl 16384;
                  true -> is_binary(Leaf) or is_atom(Leaf) or is_float(Leaf) or is_pid(Leaf) or is_port(Leaf)
                              or is_reference(Leaf) or (Leaf =:= [])
              end,
    IsPlain andalso must_be_whole(Rest, Room - erlang:external_size(Leaf)).

%% Whether the first term is the second with nothing but the documented marks in place of some parts.
is_part(?CUT, _) -> true;
is_part({?CUT, Size, Start}, Binary) when is_binary(Binary) ->
    Size =:= byte_size(Binary) andalso binary:longest_common_prefix([Start, Binary]) =:= byte_size(Start);
is_part({?CUT, Start}, List) when is_list(List) -> lists:prefix(Start, List);
is_part(#{?CUT := Size}, Map) when is_map(Map) -> Size =:= map_size(Map);
is_part([?CUT], [_ | _]) -> true;
is_part([Head | Tail], [Whole | Rest]) -> is_part(Head, Whole) andalso is_part(Tail, Rest);
is_part(Got, Tuple) when is_tuple(Got), is_tuple(Tuple) ->
    (tuple_size(Got) =:= tuple_size(Tuple) orelse tuple_size(Tuple) > 32)
        andalso is_part(tuple_to_list(Got), tuple_to_list(Tuple));
is_part(Got, Map) when map_size(Got) =:= map_size(Map) ->
    lists:all(fun({Key, Value}) -> is_map_key(Key, Map) andalso is_part(Value, map_get(Key, Map)) end,
              maps:to_list(Got));
is_part(Got, Fun) when is_function(Got), is_function(Fun) -> erlang:fun_to_list(Got) =:= erlang:fun_to_list(Fun);
is_part(Got, Leaf) -> Got =:= Leaf.
