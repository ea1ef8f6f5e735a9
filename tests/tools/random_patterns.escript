#!/usr/bin/env escript
%% SEED COUNT FOLDER: writes these files.
%%   trace           COUNT random terms, then near misses of each, in varying encodings
%%   erlang, elixir  on each line a pattern that was made from one of the terms, in that language
%%   erlang.matches  on each line, how many parts of each term Erlang finds to match that pattern
%%   r.hrl           the record that the patterns use
-mode(compile).

-define(RECORD, "-record(r, {a, b}).\n").

main([Seed, Count, Folder]) ->
    rand:seed(exsss, list_to_integer(Seed)),
    Originals = [term(3) || _ <- lists:seq(1, list_to_integer(Count))],
    Terms = Originals ++ [changed(Term) || Term <- Originals],
    Clauses = [clause(Term) || Term <- Originals],
    Erlang = [text(erlang, Clause) || Clause <- Clauses],
    Write = fun(Name, Data) -> ok = file:write_file(filename:join(Folder, Name), Data) end,
    Write("r.hrl", ?RECORD),
    Write("trace", [[<<0, (byte_size(Bytes)):32>>, Bytes] || Term <- Terms, Bytes <- [encode({term, Term})]]),
    Write("erlang", lines(Erlang)),
    Write("elixir", lines([text(elixir, Clause) || Clause <- Clauses])),
    Parts = [parts({term, Term}) || Term <- Terms],
    Write("erlang.matches", lines([[[integer_to_list(length(lists:filter(Matches, Some))), " "] || Some <- Parts]
                                   || Matches <- compiled(Erlang)])).

lines(Lines) -> unicode:characters_to_binary([[Line, "\n"] || Line <- Lines]).

encode(Term) -> term_to_binary(Term, [{minor_version, pick([0, 1, 2])}]).

compiled(Clauses) ->
    Funs = lists:join(",", [["fun(T) -> case T of ", Clause, " -> true; _ -> false end end"] || Clause <- Clauses]),
    Forms = [form(Text) || Text <- ["-module(m).", "-export([all/0]).", ?RECORD, ["all() -> [", Funs, "]."]]],
    {ok, m, Code} = compile:forms(Forms, [no_copt, no_ssa_opt]),
    {module, m} = code:load_binary(m, "m", Code),
    m:all().

form(Text) ->
    {ok, Tokens, _} = erl_scan:string(unicode:characters_to_list(Text)),
    {ok, Form} = erl_parse:parse_form(Tokens),
    Form.

parts(Term) -> [Term | lists:flatmap(fun parts/1, children(Term))].

children(Tuple) when is_tuple(Tuple) -> tuple_to_list(Tuple);
children(Map) when is_map(Map) -> maps:keys(Map) ++ maps:values(Map);
children([Head | Tail]) when is_list(Tail) -> [Head | children(Tail)];
children([Head | Tail]) -> [Head, Tail];
children(<<131, _/binary>> = Binary) ->
    %% A binary holds a term only if nothing follows that.
    {Term, Used} = binary_to_term(Binary, [used]),
    [Term || Used == byte_size(Binary)];
children(_) -> [].

%% Terms. There are few different leaves, so that a pattern also fits terms that it was not made from.

term(0) -> leaf();
term(Depth) ->
    Child = fun() -> term(rand:uniform(Depth) - 1) end,
    Children = [Child() || _ <- lists:seq(1, rand:uniform(4) - 1)],
    case rand:uniform(12) of
        1 -> Children;
        2 -> Children ++ leaf();
        3 -> maps:from_list([{term(min(1, Depth - 1)), Value} || Value <- Children]);
        4 -> [{atom(), Value} || Value <- Children];
        5 -> maps:from_list([{atom(), Value} || Value <- Children]);
        6 -> #{'__struct__' => pick(['Elixir.Shop.Order', 'Elixir.Item', 7]), a => Child(), b => Child()};
        7 -> {r, Child(), Child()};
        8 -> Twice = Child(), pick([{Twice, Twice}, [Twice, a, Twice], {[a | Twice], Twice}, {Twice, [1 | Twice]}]);
        9 -> {Child(), term_to_binary(Child()), term_to_binary(lists:duplicate(30, leaf()), [compressed])};
        _ -> list_to_tuple(Children)
    end.

leaf() ->
    case rand:uniform(9) of
        1 -> pick([[], "a", "ab", "abc", "é\n", "aこ", [1, 2], [1, 2, 1000]]);
        2 -> Size = rand:uniform(20), <<Bits:Size/bits, _/bits>> = <<"abc">>, Bits;
        3 -> pick([<<255, 254, 3, 4, 5, 6, 7, 200>>, <<1, 1>>, <<0, 2, "ab">>, <<"aé\"#{"/utf8>>]);
        _ -> scalar()
    end.

scalar() ->
    case rand:uniform(7) of
        1 -> pick([1, -1]) * ((1 bsl pick([53, 63, 64, 100])) + rand:uniform(3) - 2);
        2 -> pick([1.0, 2.5, -2.5, 1.0e-3, float(1 bsl 53), float(1 bsl 63), -float(1 bsl 64), float(1 bsl 100)]);
        3 -> pick([<<>>, <<"a">>, <<"ab">>, <<"abc">>, <<"b">>]);
        4 -> atom();
        5 -> atom();
        _ -> pick([-3, -2, 0, 1, 2, 3, $a, 1000])
    end.

atom() -> pick([a, b, ok, nil, true, 'é', 'こ', 'a b', 'A', 'ok?', 'Elixir.Shop.Order']).

changed(Term) ->
    case {rand:uniform(5), Term} of
        {1, _} -> leaf();
        {_, Tuple} when tuple_size(Tuple) > 0 ->
            At = rand:uniform(tuple_size(Tuple)),
            setelement(At, Tuple, changed(element(At, Tuple)));
        {2, #{}} -> Term#{atom() => leaf()};
        {_, Map} when map_size(Map) > 0 -> maps:update_with(pick(maps:keys(Map)), fun changed/1, Map);
        {2, [Head | Tail]} -> [changed(Head) | Tail];
        {_, [Head | Tail]} -> [Head | changed(Tail)];
        {_, Integer} when is_integer(Integer) -> pick([float(Integer), Integer + 1]);
        {_, Bits} when is_bitstring(Bits) -> <<Bits/bits, 1:(pick([1, 8]))>>;
        _ -> leaf()
    end.

%% Patterns, as text in which {Erlang, Elixir} stands where the languages differ.

text(erlang, {Erlang, _}) -> text(erlang, Erlang);
text(elixir, {_, Elixir}) -> text(elixir, Elixir);
text(Language, List) when is_list(List) -> [text(Language, Piece) || Piece <- List];
text(_, Character) -> Character.

clause(Term) ->
    put(bound, []),
    Pattern = shape(Term, fun pattern/1),
    case {get(bound), rand:uniform(3)} of
        {[_ | _], 1} -> [Pattern, " when ", guard(2)];
        {[_ | _], 2} -> [Pattern, " when ", guard(1), pick([{"; ", " when "}, {", ", " and "}]), guard(1)];
        _ -> Pattern
    end.

pattern(Term) ->
    case rand:uniform(12) of
        N when N =< 2 -> "_";
        N when N =< 6 -> variable(Term);
        7 -> ["(", variable(Term), " = ", shape(Term, fun pattern/1), ")"];
        _ -> shape(Term, fun pattern/1)
    end.

%% Equal terms get the same variable.
variable(Term) ->
    Number = integer_to_list(erlang:phash2(Term, 40)),
    Variable = {["V", Number], ["v", Number]},
    put(bound, [Variable | get(bound)]),
    Variable.

shape({r, A, B}, Part) ->
    Fields = [[Name, {" = ", ": "}, Part(Value)] || {Name, Value} <- some([{"b", B}, {"a", A}])],
    [{"#r{", "r("}, commas(Fields), {"}", ")"}];
shape(#{'__struct__' := Name, a := A}, Part) when is_atom(Name) ->
    Field = Part(A),
    {["#{'__struct__' := ", constant(Name), ", a := ", Field, "}"],
     ["%", pick(["_", "name", constant(Name)]), "{a: ", Field, "}"]};
shape(Map, Part) when is_map(Map) ->
    Entries = [{Key, Part(Value)} || {Key, Value} <- some(maps:to_list(Map))],
    General = commas([[constant(Key), {" := ", " => "}, Value] || {Key, Value} <- Entries]),
    [{"#{", "%{"}, {General, keywords(Entries, General)}, "}"];
shape(Tuple, Part) when is_tuple(Tuple) -> ["{", commas(lists:map(Part, tuple_to_list(Tuple))), "}"];
shape([{Key, _} | _] = List, Part) when is_atom(Key), length(List) > 0 ->
    Pairs = [{Name, Part(Value)} || {Name, Value} <- List, is_atom(Name)],
    General = commas([["{", constant(Name), ", ", Value, "}"] || {Name, Value} <- Pairs]),
    ["[", {General, keywords(Pairs, General)}, "]"];
shape([Head | Tail] = List, Part) ->
    case {rand:uniform(3), io_lib:printable_unicode_list(List)} of
        {1, true} -> characters(List);
        {2, true} -> ["(", characters([Head]), " ++ ", Part(Tail), ")"];
        _ -> ["[", elements(List, Part), "]"]
    end;
shape(Bits, _) when is_bitstring(Bits), bit_size(Bits) < 100 ->
    case {rand:uniform(3), Bits} of
        {1, <<"a", Rest/binary>>} ->
            Open = open(Rest),
            {["<<\"a\", ", Open, "/binary>>"], ["(\"a\" <> ", Open, ")"]};
        {2, _} -> constant(Bits);
        _ -> ["<<", commas(segments(Bits, 0)), ">>"]
    end;
shape(Bits, _) when is_bitstring(Bits) -> ["<<131, _", {"/", "::"}, "binary>>"];
shape(Term, _) -> constant(Term).

keywords(Pairs, Otherwise) ->
    case lists:all(fun({Key, _}) -> is_atom(Key) end, Pairs) of
        true -> commas([[elixir_name(atom_to_list(Key)), ": ", Value] || {Key, Value} <- Pairs]);
        false -> Otherwise
    end.

elements([Head | Tail], Part) ->
    case {rand:uniform(3), Tail} of
        {N, [_ | _]} when N > 1 -> [Part(Head), ", ", elements(Tail, Part)];
        {N, []} when N > 1 -> Part(Head);
        _ -> [Part(Head), " | ", Part(Tail)]
    end.

open(Term) -> case rand:uniform(2) of 1 -> "_"; 2 -> variable(Term) end.

segments(<<>>, _) -> [];
segments(Bits, Offset) ->
    Size = min(bit_size(Bits), pick([3, 8, 8, 16, 64])),
    <<Piece:Size/bits, Rest/bits>> = Bits,
    Digits = integer_to_list(Size),
    Value = fun(Integer) -> case rand:uniform(2) of 1 -> integer_to_list(Integer); 2 -> open(Integer) end end,
    Then = fun(Segment) -> [Segment | segments(Rest, Offset + Size)] end,
    case {rand:uniform(7), Piece} of
        {1, _} when Offset rem 8 == 0 -> [[open(Bits), {"/", "::"}, pick(["binary", "bits"])]];
        {2, _} when Offset rem 8 == 0, Size rem 8 == 0 ->
            Bytes = integer_to_list(Size div 8),
            Then([open(Piece), {[":", Bytes, "/binary"], ["::binary-size(", Bytes, ")"]}]);
        {3, <<N:Size/signed>>} -> Then([Value(N), {[":", Digits, "/signed"], ["::signed-", Digits]}]);
        {4, <<N:Size/little>>} when Size rem 8 == 0 ->
            Then([Value(N), {[":", Digits, "/little"], ["::little-size(", Digits, ")"]}]);
        {_, <<N>>} -> Then(Value(N));
        {_, <<N:Size>>} -> Then([Value(N), {":", "::"}, Digits])
    end.

constant(Atom) when is_atom(Atom) ->
    {io_lib:write_atom(Atom),
     case atom_to_list(Atom) of
         "Elixir." ++ Alias -> Alias;
         Name when Atom == nil; Atom == true -> Name;
         Name -> [":", elixir_name(Name)]
     end};
constant($a) -> pick([{"$a", "?a"}, {"16#61", "0x61"}, {"2#110_0001", "0b110_0001"}, "97"]);
constant(Number) when is_number(Number) -> io_lib:format("~w", [Number]);
constant([]) -> "[]";
constant([Head | Tail]) -> ["[", constant(Head), " | ", constant(Tail), "]"];
constant(Tuple) when is_tuple(Tuple) -> ["{", commas([constant(Term) || Term <- tuple_to_list(Tuple)]), "}"];
constant(Map) when is_map(Map) ->
    [{"#{", "%{"}, commas([[constant(Key), " => ", constant(Value)] || {Key, Value} <- maps:to_list(Map)]), "}"];
constant(<<"a", _/binary>> = Text) ->
    Quoted = quoted(unicode:characters_to_list(Text)),
    {["<<", Quoted, "/utf8>>"], Quoted};
constant(Bits) ->
    Odd = bit_size(Bits) rem 8,
    <<Bytes:(bit_size(Bits) div 8)/binary, Last:Odd>> = Bits,
    ["<<", commas([integer_to_list(Byte) || <<Byte>> <= Bytes] ++
                  [[integer_to_list(Last), {":", "::"}, integer_to_list(Odd)] || Odd > 0]), ">>"].

elixir_name(Name) when Name == "a b"; Name == "こ"; hd(Name) == $E -> quoted(Name);
elixir_name(Name) -> Name.

characters(List) -> {quoted(List), ["~c", quoted(List)]}.

quoted(Characters) -> [$", [escaped(Character) || Character <- Characters], $"].

escaped($\n) -> "\\n";
escaped(Character) when Character == $"; Character == $# -> [$\\, Character];
escaped(Character) ->
    Hex = integer_to_list(Character, 16),
    pick([Character, Character, {["\\x{", Hex, "}"], ["\\u{", Hex, "}"]}]).

guard(0) -> condition(pick(get(bound)), pick(get(bound)));
guard(Depth) ->
    case rand:uniform(5) of
        1 -> ["not (", guard(Depth - 1), ")"];
        2 -> [guard(Depth - 1), {" andalso ", " and "}, guard(Depth - 1)];
        3 -> [guard(Depth - 1), {" orelse ", " or "}, guard(Depth - 1)];
        _ -> guard(0)
    end.

condition(X, Y) ->
    Strict = pick([{" =:= ", " === "}, {" =/= ", " !== "}]),
    Loose = pick([" < ", " > ", " >= ", {" =< ", " <= "}, " == ", {" /= ", " != "}]),
    case rand:uniform(8) of
        1 -> [X, Strict, Y];
        2 -> [X, Strict, constant(term(1))];
        3 -> [pick(["length", "byte_size", "tuple_size", "map_size"]), "(", X, ")", Loose, pick(["1", "2"])];
        4 -> ["(is_", pick(["number", "atom", "bitstring"]), "(", X, ")", {" andalso ", " and "}, X, Loose, Y, ")"];
        5 -> ["is_", pick(["atom", "binary", "bitstring", "boolean", "float", "integer", "list", "map", "number",
                           "tuple"]), "(", X, ")"];
        6 -> {[X, " =:= 1"], pick([[X, pick([" in ", " not in "]), "[1, :a, {}]"],
                                   [pick(["is_nil(", "is_struct("]), X, ")"]])};
        _ -> [X, Loose, constant(scalar())]
    end.

commas(Items) -> lists:join(", ", Items).

some(List) -> [Item || Item <- List, rand:uniform(3) > 1].

pick(List) -> lists:nth(rand:uniform(length(List)), List).
