%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes `mailbox` records: samples of the mailboxes that are long, and one when each is short again.
%%
%% A long mailbox is read at every tick. Two things find those. The recorder hints at the receivers of some of the
%% messages that it sees, which is quick however many processes there are. And a sweep reads a slice of all
%% processes at each tick, for a mailbox whose growth makes no event.
-module(erltrace_agent_mailboxes).
-export([new_hints/0, hint/2, run/1]).
-export_type([hints/0]).

%% A mailbox is long from LONG messages on, until it has fewer than SHORT.
-define(LONG, 10).
-define(SHORT, 5).
%% The tick while no mailbox is long, and while one is.
-define(CALM_MS, 20).
-define(ALERT_MS, 5).
%% Mailboxes that the sweep reads in a millisecond, and long ones that are read in a millisecond at most.
-define(READS_A_MS, 50).
%% How long the sweep's list of processes is used at least.
-define(LIST_MS, 1000).
-define(MOST_HINTS, 1000).

%% Has {Pid} for each process whose mailbox is to be read at the next tick.
-opaque hints() :: ets:tid().
-type state() :: #{hints := hints(),
                   session := erltrace_agent_session:session(),
                   outlet := erltrace_agent_courier:outlet(),
                   spared := [pid() | port()],
                   is_fixed := boolean(),          % no further process can come to be traced
                   long := #{pid() => watch()},
                   listed := [pid()],              % the processes that the sweep passes over
                   listed_at := integer(),
                   unswept := [pid()]}.            % those of them that it has yet to reach
-type sample() :: {Length :: non_neg_integer(), erlang:timestamp()}.
%% Of a long mailbox: the last sample that was written, and the highest since then.
-type watch() :: {Written :: sample(), Peak :: sample()}.

-spec new_hints() -> hints().
new_hints() -> ets:new(erltrace_hints, [public]).

%% Takes any term, and ignores what is no process of this node.
-spec hint(hints(), term()) -> boolean().
hint(Hints, Receiver) ->
    is_pid(Receiver) andalso node(Receiver) =:= node() andalso ets:info(Hints, size) < ?MOST_HINTS
        andalso ets:insert(Hints, {Receiver}).

-spec run(erltrace_agent:view()) -> ok.
run(#{job := #{flags := Flags}, courier := Courier, targets := Targets, pids := Pids, spared := Spared} = View) ->
    IsFixed = not lists:member(set_on_spawn, Flags)
        andalso lists:all(fun(Target) -> is_tuple(Target) andalso element(1, Target) =:= process end, Targets),
    tick((maps:with([hints, session], View))#{outlet => erltrace_agent_courier:outlet(Courier),
                                              spared => Spared, is_fixed => IsFixed, long => #{},
                                              listed => Pids, listed_at => now_ms(), unswept => Pids}).

-spec tick(state()) -> ok.
tick(#{long := Long, outlet := Outlet} = State) ->
    Pause = if Long =:= #{} -> ?CALM_MS; true -> max(?ALERT_MS, map_size(Long) div ?READS_A_MS) end,
    receive
        tracing_ended ->
            receive finish -> ok end,
            {Found, _} = find_long(State, Pause),
            Last = lists:flatmap(fun({Pid, Watch}) -> records(Pid, read(Pid), Watch) end, maps:to_list(Long)),
            erltrace_agent_courier:write(Outlet, Last ++ [record(Pid, Sample) || {Pid, Sample} <- Found]),
            ok
    after Pause ->
        {Found, Next} = find_long(State, Pause),
        Steps = [{Pid, {Sample, Sample}, [record(Pid, Sample)]} || {Pid, Sample} <- Found]
            ++ [follow(Pid, read(Pid), Watch) || {Pid, Watch} <- maps:to_list(Long)],
        tick(Next#{long := maps:from_list([{Pid, Watch} || {Pid, {_, _} = Watch, _} <- Steps]),
                   outlet := erltrace_agent_courier:write(Outlet, lists:append([Records || {_, _, Records} <- Steps]))})
    end.

%% The mailboxes that have become long. The sweep passes over all processes, but only the traced ones concern it.
-spec find_long(state(), pos_integer()) -> {[{pid(), sample()}], state()}.
find_long(#{hints := Hints, session := Session, long := Long, spared := Spared} = State, Pause) ->
    Hinted = [Pid || {Pid} <- ets:tab2list(Hints), ets:delete(Hints, Pid), is_long(Pid, Long)],
    {Swept, Next} = sweep(?READS_A_MS * Pause, Long, State),
    Pids = lists:usort(Hinted ++ [Pid || Pid <- Swept, erltrace_agent_session:is_traced(Session, Pid)]) -- Spared,
    {[{Pid, Sample} || Pid <- Pids, {Length, _} = Sample <- [read(Pid)], Length >= ?LONG], Next}.

-spec sweep(pos_integer(), #{pid() => watch()}, state()) -> {[pid()], state()}.
sweep(Count, Long, #{unswept := []} = State) ->
    case relist(State) of
        #{listed := []} = Next -> {[], Next};
        #{listed := Listed} = Next -> sweep(Count, Long, Next#{unswept := Listed})
    end;
sweep(Count, Long, #{unswept := Unswept} = State) ->
    Slice = lists:sublist(Unswept, Count),
    {[Pid || Pid <- Slice, is_long(Pid, Long)], State#{unswept := lists:nthtail(length(Slice), Unswept)}}.

-spec relist(state()) -> state().
relist(#{is_fixed := IsFixed, listed_at := Then, spared := Spared} = State) ->
    case not IsFixed andalso now_ms() - Then >= ?LIST_MS of
        true -> State#{listed := processes() -- Spared, listed_at := now_ms()};
        false -> State
    end.

-spec is_long(pid(), #{pid() => watch()}) -> boolean().
is_long(Pid, Watched) ->
    case is_map_key(Pid, Watched) orelse process_info(Pid, message_queue_len) of
        {_, Length} -> Length >= ?LONG;
        _ -> false
    end.

-spec read(pid()) -> sample() | gone.
read(Pid) ->
    case process_info(Pid, message_queue_len) of
        {_, Length} -> {Length, erlang:timestamp()};
        undefined -> gone
    end.

%% A sample is written when the length has changed by an eighth, or at all within another second of the clock.
-spec follow(pid(), sample() | gone, watch()) -> {pid(), watch() | ended, [tuple()]}.
follow(Pid, {Length, {_, Second, _}} = Sample, {{Before, {_, SecondBefore, _}} = Written, {Most, _} = Peak} = Watch)
  when Length >= ?SHORT ->
    if
        8 * abs(Length - Before) >= Before; Length =/= Before, Second =/= SecondBefore ->
            {Pid, {Sample, Sample}, records(Pid, Sample, Watch)};
        Length > Most -> {Pid, {Written, Sample}, []};
        true -> {Pid, {Written, Peak}, []}
    end;
follow(Pid, Sample, Watch) ->
    {Pid, ended, records(Pid, Sample, Watch)}.

%% The sample, and before it a peak that would else go unwritten.
-spec records(pid(), sample() | gone, watch()) -> [tuple()].
records(Pid, gone, {Written, Peak}) ->
    [record(Pid, Peak) || Peak =/= Written];
records(Pid, {Length, _} = Sample, {Written, {Most, _} = Peak}) ->
    [record(Pid, Peak) || Peak =/= Written, Most > Length] ++ [record(Pid, Sample)].

-spec record(pid(), sample()) -> tuple().
record(Pid, {Length, Time}) -> {mailbox, Pid, Length, Time}.

-spec now_ms() -> integer().
now_ms() -> erlang:monotonic_time(millisecond).
