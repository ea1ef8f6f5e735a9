#!/usr/bin/env escript
%% record SEED COUNT FILE: a server goes through random states, with its callback traced by dbg.
%% check SEED COUNT FILE:  applies the changes in FILE to each state, and prints how many give the next one.
%%
%% FILE has a term for each state after the first: a list of {Path, Old, New}, each part as a filter spells it or none.
-module(random_states).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2]).

main([Action, Seed, Count, File]) ->
    rand:seed(exsss, list_to_integer(Seed)),
    act(Action, states(list_to_integer(Count), #{}), File).

act("record", [First | Later], File) ->
    {ok, Server} = gen_server:start(?MODULE, {First, Later}, []),
    dbg:tracer(port, dbg:trace_port(file, File)),
    dbg:p(Server, [c, r]),
    dbg:tp(?MODULE, handle_call, x),
    [gen_server:call(Server, next) || _ <- Later],
    dbg:flush_trace_port(),
    dbg:stop();
act("check", States, File) ->
    {ok, Reports} = file:consult(File),
    Steps = lists:zip3(lists:droplast(States), tl(States), Reports),
    Wrong = [Step || {Old, New, Changes} = Step <- Steps, not is_right(Old, New, Changes)],
    io:format("~b right~n", [length(Steps) - length(Wrong)]),
    [io:format("~p~n", [Step]) || Step <- lists:sublist(Wrong, 1)].

init({First, Later}) -> put(later, Later), {ok, First}.
handle_call(next, _, _) -> [Next | _] = put(later, tl(get(later))), {reply, ok, Next}.
handle_cast(_, State) -> {noreply, State}.

%%% States

%% The state starts anew now and then, so that it stays small.
states(0, _) -> [];
states(Count, State) when Count rem 25 =:= 0 -> [State | states(Count - 1, #{root => term(3)})];
states(Count, State) ->
    [State | states(Count - 1, lists:foldl(fun(_, Each) -> alter(Each) end, State, lists:seq(1, rand:uniform(3))))].

term(0) -> leaf();
term(Depth) ->
    Parts = [term(Depth - 1) || _ <- lists:seq(1, rand:uniform(4) - 1)],
    case rand:uniform(9) of
        1 -> list_to_tuple(Parts);
        2 -> list_to_tuple([atom() | Parts]);
        3 -> Parts;
        4 -> [rand:uniform(3) || _ <- lists:seq(1, rand:uniform(8))];
        5 -> maps:to_list(maps:from_list([{atom(), Part} || Part <- Parts]));
        6 -> maps:from_list([{key(), Part} || Part <- Parts]);
        7 -> maps:from_list([{'__struct__', atom()} | [{atom(), Part} || Part <- Parts]]);
        8 -> Parts ++ leaf();
        9 -> leaf()
    end.

leaf() -> pick([atom(), rand:uniform(3), 1.0, 300, 1 bsl 70, <<"tea">>, <<>>, "ann", "bob", [], {}, #{}]).
atom() -> pick([a, b, c, d, e, 'odd key']).
key() -> pick([atom(), rand:uniform(3), 1.0, <<"sku">>, {pair, rand:uniform(2)}]).
pick(List) -> lists:nth(rand:uniform(length(List)), List).

alter(Map) when is_map(Map) ->
    Key = pick([key() | maps:keys(Map) ++ maps:keys(Map)]),
    case {rand:uniform(8), Map} of
        {1, _} -> maps:remove(Key, Map);
        {_, #{Key := Value}} -> Map#{Key := alter_or_replace(Value)};
        _ -> Map#{Key => term(2)}
    end;
alter(Tuple) when tuple_size(Tuple) > 0 ->
    Index = rand:uniform(tuple_size(Tuple)),
    setelement(Index, Tuple, alter_or_replace(element(Index, Tuple)));
alter(List) when length(List) > 0 ->
    {Before, [Element | After]} = lists:split(rand:uniform(length(List)) - 1, List),
    pick([Before ++ After, [Element | Before ++ After], Before ++ [pick([term(1), Element]), Element | After],
          [term(1) | lists:droplast(List)], Before ++ [alter_or_replace(Element) | After]]);
alter(_) ->
    term(2).

alter_or_replace(Term) -> case rand:uniform(8) of 1 -> term(2); _ -> alter(Term) end.

%%% Judging

%% The order of a keyword list counts only if nothing else has changed.
is_right(Old, New, Changes) ->
    Parsed = [{steps(Path), value(Before), value(After)} || {Path, Before, After} <- Changes],
    (Changes =:= []) =:= (Old =:= New)
        andalso lists:all(fun({_, Before, After}) -> Before =/= After orelse Before =:= long end, Parsed)
        andalso try sorted(patch(Old, New, Parsed)) =:= sorted(New) catch error:_ -> false end.

value(none) -> none;
value(Text) -> case lists:last(Text) of $… -> long; _ -> {term, parse(Text)} end.

parse(Text) ->
    {ok, Tokens, _} = erl_scan:string(Text ++ " ."),
    {ok, Term} = erl_parse:parse_term(Tokens),
    Term.

steps(".") -> [];
steps(Path) ->
    {match, Steps} = re:run(Path, "\\[[^]]*\\]|\\{\\d+\\}|\\w+", [global, {capture, first, list}]),
    [case Step of
         [$[, $" | _] -> list_to_binary(hd(parse(Step)));
         [$[ | _] -> hd(parse(Step));
         [${ | _] -> element(1, parse(Step));
         _ -> list_to_atom(Step)
     end || [Step] <- Steps].

%% A value that is too long to be shown whole is taken from the goal. An old value must be what was there.
patch(Term, _, []) ->
    Term;
patch(Term, Goal, [{[], Before, After}]) ->
    true = Before =:= long orelse Before =:= if Term =:= none -> none; true -> {term, Term} end,
    case After of long -> Goal; {term, Value} -> Value; none -> none end;
patch(Map, Goal, Changes) when is_map(Map) ->
    Patch = fun(Key, Each) ->
                Each#{Key => patch(maps:get(Key, Map, none), maps:get(Key, Goal, none), below(Key, Changes))}
            end,
    maps:filter(fun(_, Value) -> Value =/= none end, lists:foldl(Patch, Map, [Key || {[Key | _], _, _} <- Changes]));
patch(Tuple, Goal, Changes) when is_tuple(Tuple) ->
    list_to_tuple(patch(tuple_to_list(Tuple), tuple_to_list(Goal), Changes));
patch(Keywords, Goal, [{[Key | _], _, _} | _] = Changes) when is_atom(Key) ->
    maps:to_list(patch(maps:from_list(Keywords), maps:from_list(Goal), Changes));
patch(List, Goal, Changes) ->
    {Removed, Others} = lists:partition(fun(Change) -> kind(Change) =:= removed end, Changes),
    {Added, Inner} = lists:partition(fun(Change) -> kind(Change) =:= added end, Others),
    Kept = [Element || {At, Element} <- lists:enumerate(List), patch(Element, none, below(At, Removed)) =/= none],
    Insert = fun({[At], _, _}, Each) ->
                 {Front, Back} = lists:split(At - 1, Each),
                 Front ++ [patch(none, lists:nth(At, Goal), below(At, Added)) | Back]
             end,
    [patch(Element, lists:nth(At, Goal), below(At, Inner))
     || {At, Element} <- lists:enumerate(lists:foldl(Insert, Kept, lists:sort(Added)))].

kind({[_], _, none}) -> removed;
kind({[_], none, _}) -> added;
kind(_) -> inner.

below(Step, Changes) -> [{Rest, Before, After} || {[First | Rest], Before, After} <- Changes, First =:= Step].

sorted(Map) when is_map(Map) -> maps:map(fun(_, Value) -> sorted(Value) end, Map);
sorted(Tuple) when is_tuple(Tuple) -> list_to_tuple([sorted(Element) || Element <- tuple_to_list(Tuple)]);
sorted(List) when length(List) > 0 ->
    Keys = lists:usort([Key || {Key, _} <- List, is_atom(Key)]),
    Elements = [sorted(Element) || Element <- List],
    case length(Keys) =:= length(List) of true -> lists:keysort(1, Elements); false -> Elements end;
sorted(Other) -> Other.
