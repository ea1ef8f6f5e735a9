%% SPDX-License-Identifier: GPL-2.0-or-later
%% The sampler has a high priority, so that it still gets answers on a node that is overloaded. That would hold up the
%% other processes on its scheduler while it goes through a long list, so it rests now and then.
-module(erltrace_agent_pace).
-export([fold/3, flatmap/2, measure/1, top/3]).

%% It works for so long at a time, and reads the clock after so many elements.
-define(STRETCH_NS, 2000000).
-define(STEPS, 100).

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

%% So many of the elements with the highest scores above 0, the highest first.
-spec top(pos_integer(), fun((Element) -> integer()), [Element]) -> [Element].
top(Count, Score, List) ->
    Add = fun(Element, {Bar, Best} = Sum) ->
              case Score(Element) of
                  Points when Points =< Bar -> Sum;
                  Points ->
                      Next = lists:sublist(lists:keymerge(1, Best, [{-Points, Element}]), Count),
                      {if length(Next) < Count -> 0; true -> -element(1, lists:last(Next)) end, Next}
              end
          end,
    [Element || {_, Element} <- element(2, lists:foldl(Add, {0, []}, List))].
