%% SPDX-License-Identifier: GPL-2.0-or-later
%% Goes through long lists for the sampler. That has a high priority, so that it still gets answers on a node that is
%% overloaded. It would hold up the other processes on its scheduler, so it rests now and then.
-module(erltrace_agent_pace).
-export([fold/3, flatmap/2, measure/1, contest/1, enter/3, winners/1, top/3]).
-export_type([contest/1]).

%% It works for so long at a time, and reads the clock after so many elements.
-define(STRETCH_NS, 2000000).
-define(STEPS, 100).

-opaque contest(Element) :: {Places :: pos_integer(), Bar :: non_neg_integer(), Count :: non_neg_integer(),
                             [{NegatedScore :: neg_integer(), Element}]}.

-spec fold(fun((Element, Sum) -> Sum), Sum, [Element]) -> Sum.
fold(Fun, Sum, List) -> fold(Fun, Sum, List, ?STEPS).

-spec fold(fun((Element, Sum) -> Sum), Sum, [Element], non_neg_integer()) -> Sum.
fold(_, Sum, [], _) ->
    Sum;
fold(Fun, Sum, List, 0) ->
    {Since, Worked} = get(?MODULE),
    Ns = erlang:monotonic_time(nanosecond) - Since,
    Ns > ?STRETCH_NS andalso receive after 1 -> put(?MODULE, {erlang:monotonic_time(nanosecond), Worked + Ns}) end,
    fold(Fun, Sum, List, ?STEPS);
fold(Fun, Sum, [Element | Rest], Left) ->
    fold(Fun, Fun(Element, Sum), Rest, Left - 1).

%% The results are in no order.
-spec flatmap(fun((Element) -> [Result]), [Element]) -> [Result].
flatmap(Fun, List) -> fold(fun(Element, Results) -> Fun(Element) ++ Results end, [], List).

%% The time that the function takes apart from its rests. Only such a function may use fold and flatmap.
-spec measure(fun(() -> Result)) -> {Ns :: non_neg_integer(), Result}.
measure(Fun) ->
    put(?MODULE, {erlang:monotonic_time(nanosecond), 0}),
    Result = Fun(),
    {Since, Worked} = erase(?MODULE),
    {Worked + erlang:monotonic_time(nanosecond) - Since, Result}.

%%% The best of many, in bounded memory

-spec contest(pos_integer()) -> contest(_).
contest(Places) -> {Places, 0, 0, []}.

%% An element needs a score above 0.
-spec enter(Element, integer(), contest(Element)) -> contest(Element).
enter(_, Score, {_, Bar, _, _} = Contest) when Score =< Bar ->
    Contest;
enter(Element, Score, {Places, Bar, Count, Entries}) when Count < 2 * Places ->
    {Places, Bar, Count + 1, [{-Score, Element} | Entries]};
enter(Element, Score, {Places, _, _, Entries}) ->
    Best = lists:sublist(lists:keysort(1, Entries), Places),
    enter(Element, Score, {Places, -element(1, lists:last(Best)), Places, Best}).

%% The highest comes first.
-spec winners(contest(Element)) -> [Element].
winners({Places, _, _, Entries}) -> [Element || {_, Element} <- lists:sublist(lists:keysort(1, Entries), Places)].

-spec top(pos_integer(), fun((Element) -> integer()), [Element]) -> [Element].
top(Places, Score, List) ->
    winners(lists:foldl(fun(Element, Contest) -> enter(Element, Score(Element), Contest) end, contest(Places), List)).
