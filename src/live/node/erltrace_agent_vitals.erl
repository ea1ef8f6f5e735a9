%% SPDX-License-Identifier: GPL-2.0-or-later
%% Samples the node's vital signs, in rounds. docs/vitals.md describes the records. The parts of a round are:
%%
%%   sweep    finds which processes have run since the round before
%%   usage    tells of those that lead
%%   busy     finds where those that work the most are running, between the rounds
%%   stills   tells where the others stand still
%%   tables   tells of the ETS tables that lead
%%   locks    tells of the locks that are not released
-module(erltrace_agent_vitals).
-export([run/1]).
-export_type([round/0]).

%% The time between two rounds: at first, so that a short recording has several, and later.
-define(EARLY_PERIOD_MS, 500).
-define(EARLY_MS, 10000).
-define(PERIOD_MS, 1000).
%% A large node has fewer rounds, by so much for each of its processes.
-define(US_FOR_PROCESS, 50).
%% A census is taken in one of so many rounds.
-define(CENSUS_ROUNDS, 5).
%% Over less time than this, the use of the schedulers would be mostly our own.
-define(LEAST_USE_MS, 200).

-type round() :: #{now := integer(),        % when its sweep ended, in milliseconds since tracing began
                   before := integer(),     % the same of the round before
                   is_census := boolean()}. % all is written, and not only what has changed

%% The counters of which a record has the difference.
-type counters() :: #{reductions := non_neg_integer(), schedulers := times()}.
-type times() :: [{Id :: pos_integer(), Active :: integer(), Total :: integer()}].

-type state() :: #{outlet := erltrace_agent_courier:outlet(),
                   share := erltrace_agent_budget:share(),
                   began := integer(),
                   before := integer(),
                   rounds := non_neg_integer(),
                   counters := counters(),
                   sweep := erltrace_agent_sweep:sweep(),
                   usage := erltrace_agent_usage:usage(),
                   busy := erltrace_agent_busy:busy(),
                   stills := erltrace_agent_stills:stills(),
                   tables := erltrace_agent_tables:tables(),
                   locks := erltrace_agent_locks:locks()}.

-spec run(erltrace_agent:view()) -> ok.
run(#{job := Job, guard := Guard, courier := Courier, spared := Spared} = View) ->
    %% The node counts who has asked for this, and turns it off when the last of them ends. Asking sends messages.
    catch erlang:system_flag(scheduler_wall_time, true),
    Guard ! schedulers_timed,
    receive tracing -> ok; finish -> exit(normal) end,
    Sweep = erltrace_agent_sweep:new(Spared),
    follow(take_round(#{outlet => erltrace_agent_courier:outlet(Courier), share => erltrace_agent_budget:share(Job),
                        began => erlang:monotonic_time(millisecond), before => 0, rounds => 0,
                        counters => counters(), sweep => Sweep,
                        usage => erltrace_agent_usage:new(), busy => erltrace_agent_busy:new([]),
                        stills => erltrace_agent_stills:new(Sweep, View), tables => erltrace_agent_tables:new(),
                        locks => erltrace_agent_locks:new()}, true)).

-spec follow(state()) -> ok.
follow(#{busy := Busy, share := Share, rounds := Rounds} = State) ->
    Left = max(due(State) - elapsed(State), erltrace_agent_budget:delay_ms(Share)),
    receive
        tracing_ended ->
            receive finish -> ok end,
            take_round(State, true),
            ok
    after max(0, min(Left, erltrace_agent_busy:pause_ms(Busy))) ->
        follow(if
                   Left > 0 -> State#{busy := erltrace_agent_busy:look(Busy)};
                   true -> take_round(State, Rounds rem ?CENSUS_ROUNDS =:= 2)
               end)
    end.

-spec elapsed(state()) -> integer().
elapsed(#{began := Began}) -> erlang:monotonic_time(millisecond) - Began.

-spec due(state()) -> integer().
due(#{before := Before}) ->
    Before + max(if Before < ?EARLY_MS -> ?EARLY_PERIOD_MS; true -> ?PERIOD_MS end,
                 erlang:system_info(process_count) * ?US_FOR_PROCESS div 1000).

-spec take_round(state(), IsCensus :: boolean()) -> state().
take_round(#{rounds := Rounds, share := Share, outlet := Outlet} = State, IsCensus) ->
    {CostNs, {Records, Next}} = erltrace_agent_pace:measure(fun() -> sample(State, IsCensus) end),
    {Affordable, Rest} = erltrace_agent_budget:afford(Share, CostNs, Records),
    Next#{rounds := Rounds + 1, share := Rest, outlet := erltrace_agent_courier:write(Outlet, Affordable)}.

%% The records that say the most come first, since a small file may not have room for all.
-spec sample(state(), IsCensus :: boolean()) -> {[tuple()], state()}.
sample(#{before := Before, counters := Earlier, sweep := Sweep, rounds := Rounds} = State, IsCensus) ->
    Counters = counters(),
    {Figures, Time} = {figures(Earlier, Counters, elapsed(State) - Before), erlang:timestamp()},
    Count = if IsCensus -> fun erltrace_agent_stills:count/4; true -> fun(_, _, _, Places) -> Places end end,
    #{changes := Changes, unseen := Unseen} = Findings =
        erltrace_agent_sweep:pass(Sweep, if Rounds =:= 0 -> first; true -> Before end, Count, #{}),
    Vitals = {vitals, node(), [{census, true} || IsCensus] ++ Figures ++ [{unseen, Unseen}], Time},
    Now = elapsed(State),
    Round = #{now => Now, before => Before, is_census => IsCensus},
    {OfLocks, Locks} = erltrace_agent_locks:sample(map_get(locks, State), Round),
    {OfUsage, Usage} = erltrace_agent_usage:sample(map_get(usage, State), Round, Changes),
    OfStills = erltrace_agent_stills:sample(map_get(stills, State), Round, Findings,
                                            [Holder || {lock, Holder, _, _} <- OfLocks]),
    {OfTables, Tables} = erltrace_agent_tables:sample(map_get(tables, State), Round),
    {[Vitals | OfLocks] ++ OfUsage ++ erltrace_agent_busy:records(map_get(busy, State)) ++ OfStills ++ OfTables,
     State#{before := Now, counters := Counters, usage := Usage, busy := erltrace_agent_busy:new(Changes),
            tables := Tables, locks := Locks}}.

%%% The node

-spec counters() -> counters().
counters() ->
    #{reductions => element(1, erlang:statistics(reductions)),
      schedulers => case erlang:statistics(scheduler_wall_time) of undefined -> []; Times -> lists:sort(Times) end}.

-spec figures(counters(), counters(), SinceMs :: integer()) -> [{atom(), integer()}].
figures(#{reductions := Earlier, schedulers := EarlierTimes}, #{reductions := Reductions, schedulers := Times},
        SinceMs) ->
    Counts = [{processes, process_count}, {process_limit, process_limit}, {ports, port_count}, {port_limit, port_limit},
              {atoms, atom_count}, {atom_limit, atom_limit}, {tables, ets_count}],
    [Use || SinceMs >= ?LEAST_USE_MS, length(EarlierTimes) =:= length(Times), Use <- use(EarlierTimes, Times)]
        ++ [{reductions, Reductions - Earlier}, {run_queue, erlang:statistics(total_run_queue_lengths)} | memory()]
        ++ [{tie_memory, Bytes} || Bytes <- erltrace_agent_scales:excess_of_ties()]
        ++ [{Key, erlang:system_info(Item)} || {Key, Item} <- Counts].

%% The dirty CPU schedulers are numbered after all normal ones, of which some may be offline.
-spec use(times(), times()) -> [{atom(), integer()}].
use(Earlier, Times) ->
    Spent = [{Id, Active - ActiveBefore, Total - TotalBefore}
             || {{_, ActiveBefore, TotalBefore}, {Id, Active, Total}} <- lists:zip(Earlier, Times)],
    Kinds = [{scheduler_use, 0, schedulers_online},
             {dirty_use, erlang:system_info(schedulers), dirty_cpu_schedulers_online}],
    [{Key, 100 * lists:sum(Active) div Total}
     || {Key, Skipped, Online} <- Kinds,
        {_, Active, Totals} <- [lists:unzip3([Each || {Id, _, _} = Each <- Spent, Id > Skipped,
                                                      Id =< Skipped + erlang:system_info(Online)])],
        Total <- [lists:sum(Totals)], Total > 0].

%% A VM without its own allocators cannot tell.
-spec memory() -> [{atom(), integer()}].
memory() ->
    try erlang:memory([total, processes, binary, ets, code]) of
        Sizes -> lists:zip([memory, process_memory, binary_memory, ets_memory, code_memory], [N || {_, N} <- Sizes])
    catch
        error:notsup -> []
    end.
