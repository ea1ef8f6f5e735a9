%% SPDX-License-Identifier: GPL-2.0-or-later
%% Measures how far each node's clock is ahead of the first node's. A node reads its clock at some moment between our
%% question and its answer, so the offset from our own clock is known to half that round trip.
-module(erltrace_clocks).
-export([compare/1]).

%% The quickest of so many round trips counts.
-define(ROUND_TRIPS, 20).
-define(PATIENCE_MS, 1000).
%% Clocks drift and are set, so they are measured again.
-define(INTERVAL_MS, 30000).

%% Runs on each node, for as long as we do. An rpc would show in the trace, and a sensitive process does not.
-define(TELLER,
        "process_flag(sensitive, true), process_flag(priority, high), monitor(process, Asker), "
        "(fun Tell() -> "
        "     receive Tag when is_reference(Tag) -> Asker ! {Tag, erlang:system_time(nanosecond)}, Tell(); _ -> ok end "
        " end)().").

-type teller() :: {erltrace_channel:lane(), pid()}.

%% Returns once the first measurements are sent, with our processes on the nodes.
-spec compare([{erltrace_channel:lane(), node()}]) -> [pid()].
compare([_]) ->
    [];
compare(Nodes) ->
    Caller = self(),
    Asker = spawn_link(fun() ->
                           Tellers = [{Lane, start_teller(Node)} || {Lane, Node} <- Nodes],
                           report(Tellers),
                           Caller ! {self(), [Teller || {_, Teller} <- Tellers]},
                           keep_reporting(Tellers)
                       end),
    receive
        {Asker, Pids} -> Pids;
        {'EXIT', Asker, Reason} -> error(Reason)
    end.

-spec start_teller(node()) -> pid().
start_teller(Node) ->
    {ok, Tokens, _} = erl_scan:string(?TELLER),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    spawn(Node, erl_eval, exprs, [Expressions, [{'Asker', self()}]]).

-spec keep_reporting([teller()]) -> no_return().
keep_reporting(Tellers) ->
    receive _LateAnswer -> ok after ?INTERVAL_MS -> report(Tellers) end,
    keep_reporting(Tellers).

%% A node that does not answer in time is passed over.
-spec report([teller()]) -> term().
report([{_, First} | Others]) ->
    [erltrace_channel:clock(Lane, Ahead - FirstAhead, Error + FirstError)
     || {FirstError, FirstAhead} <- measure(First), {Lane, Teller} <- Others, {Error, Ahead} <- measure(Teller)].

%% The error and the offset of the best round trip, if there was any.
-spec measure(pid()) -> [{non_neg_integer(), integer()}].
measure(Teller) -> lists:sublist(lists:sort(round_trips(Teller, ?ROUND_TRIPS)), 1).

-spec round_trips(pid(), non_neg_integer()) -> [{non_neg_integer(), integer()}].
round_trips(_, 0) ->
    [];
round_trips(Teller, Count) ->
    Tag = make_ref(),
    Asked = erlang:monotonic_time(nanosecond),
    erlang:send(Teller, Tag, [noconnect]),
    receive
        {Tag, Theirs} ->
            Half = (erlang:monotonic_time(nanosecond) - Asked + 1) div 2,
            [{Half, Theirs - (Asked + Half)} | round_trips(Teller, Count - 1)]
    after ?PATIENCE_MS ->
        []
    end.
