%% SPDX-License-Identifier: GPL-2.0-or-later
%% Decides what can be recorded within the limits on CPU time and on the file's size.
%%
%% Each is an account that fills with time and is drawn on by the events. When one is empty, common events pause until
%% both hold enough for another burst. Births, links and ordinary exits go on at the cost of later bursts, and pause too
%% only if they overdraw an account by themselves. Other exits, log events and alarms never pause.
-module(erltrace_agent_budget).
-export([new/1, room/1, can_pause/1, spend/3, allowance/1, level/3]).
-export_type([budget/0, level/0]).

%% The account of CPU time holds what is earned in so long.
-define(SAVED_NS, 1000000000).
%% The percentage of that limit which the account gets. The rest is for the samples and the snapshot.
-define(FOR_EVENTS, 80).
%% The VM asks the tracer something whenever a traced process is scheduled in, also in a pause. That is taken from the
%% account's income, but leaves it this percentage at least.
-define(SWITCH_NS, 150).
-define(LEAST_INCOME, 10).

%% Percentages of the file: what bursts may take, what one must have to begin, and the overdraft.
-define(FOR_BURSTS, 90).
-define(LEAST_BURST, 2).
-define(OVERDRAFT, 4).
%% A recording without a limit on its time gets half of what is spread within so long.
-define(HALF_TIME_NS, 3600000000000).

%% Bytes of events that may wait on a node that others depend on, and in a command's own VM.
-define(NODE_ROOM, (12 bsl 20)).
-define(COMMAND_ROOM, (192 bsl 20)).

%% This is more than is ever spent, and fits 64 bits.
-define(PLENTY, (1 bsl 58)).

%% At 0 all is recorded, at 1 no common event, and at 2 only the rare ones. These are the ranks of native/outbox.h.
-type level() :: 0..2.

-opaque budget() :: #{cpu_percent := pos_integer() | infinity,
                      file_size := pos_integer() | infinity,
                      seconds := pos_integer() | infinity,
                      most_waiting := pos_integer(), % common events pause before more bytes than this wait
                      began_ns := integer(),
                      now_ns := integer(),           % when the accounts were last brought up to date
                      switches := non_neg_integer(), % the node's context switches until then
                      cpu_ns := integer(),           % the account of CPU time
                      sent := non_neg_integer()}.    % the bytes so far

-spec new(erltrace_agent:job()) -> budget().
new(#{cpu_percent := Percent, file_size := Size, seconds := Seconds} = Job) ->
    Now = erlang:monotonic_time(nanosecond),
    #{cpu_percent => Percent, file_size => Size, seconds => Seconds, began_ns => Now, now_ns => Now,
      cpu_ns => earned(Percent, ?SAVED_NS), switches => switches(), sent => 0,
      most_waiting => case can_pause(Job) of true -> room(Job) div 2; false -> ?PLENTY end}.

%% The bytes in which a tracer holds events until they are fetched. Several of the largest records must fit.
-spec room(erltrace_agent:job()) -> pos_integer().
room(#{subject := Subject, term_size := TermSize}) ->
    max(case Subject of command -> ?COMMAND_ROOM; _ -> ?NODE_ROOM end, 12 * TermSize).

%% Without either limit, events that find no room are dropped and counted.
-spec can_pause(erltrace_agent:job()) -> boolean().
can_pause(#{cpu_percent := Percent, file_size := Size}) -> {Percent, Size} =/= {infinity, infinity}.

-spec earned(pos_integer() | infinity, non_neg_integer()) -> non_neg_integer().
earned(infinity, _) -> ?PLENTY;
earned(Percent, Ns) -> Ns * erlang:system_info(schedulers_online) * Percent * ?FOR_EVENTS div 10000.

%% A flood of rare events cannot be paused, so its debt is forgiven beyond a point.
-spec spend(budget(), CostNs :: non_neg_integer(), Bytes :: non_neg_integer()) -> budget().
spend(#{cpu_percent := Percent, now_ns := Before, cpu_ns := Balance, sent := Sent} = Budget, CostNs, Bytes) ->
    Now = erlang:monotonic_time(nanosecond),
    Switches = switches(),
    Earned = earned(Percent, Now - Before),
    Income = max(Earned * ?LEAST_INCOME div 100, Earned - ?SWITCH_NS * (Switches - map_get(switches, Budget))),
    Most = earned(Percent, ?SAVED_NS),
    Budget#{now_ns := Now, switches := Switches, sent := Sent + Bytes,
            cpu_ns := max(-2 * Most, min(Most, Balance - CostNs + Income))}.

-spec switches() -> non_neg_integer().
switches() -> element(1, erlang:statistics(context_switches)).

%% Half may be used at once, and the rest is spread over the time.
-spec bytes(budget()) -> integer().
bytes(#{file_size := infinity}) ->
    ?PLENTY;
bytes(#{file_size := Size, seconds := Seconds, began_ns := Began, now_ns := Now, sent := Sent}) ->
    Spread = case Seconds of
                 infinity -> (Now - Began) / (Now - Began + ?HALF_TIME_NS);
                 _ -> min(1, (Now - Began) / (Seconds * 1.0e9))
             end,
    trunc(part_of(Size, ?FOR_BURSTS) * (1 + Spread) / 2) - Sent.

-spec part_of(pos_integer() | infinity, pos_integer()) -> non_neg_integer().
part_of(infinity, _) -> 0;
part_of(Size, Percent) -> Size * Percent div 100.

%% What the events that are not fetched yet may cost, and how many bytes they may take, before the common ones pause.
-spec allowance(budget()) -> {CostNs :: integer(), Bytes :: integer()}.
allowance(#{cpu_ns := Balance, most_waiting := MostWaiting} = Budget) -> {Balance, min(bytes(Budget), MostWaiting)}.

%% The level that should follow the present one, while so many bytes wait to be fetched.
-spec level(budget(), level(), Waiting :: non_neg_integer()) -> level().
level(#{cpu_percent := Percent, cpu_ns := Cpu, file_size := Size, most_waiting := MostWaiting} = Budget, Level,
      Waiting) ->
    Bytes = bytes(Budget) - Waiting,
    FullCpu = earned(Percent, ?SAVED_NS),
    IsEmpty = Cpu < 0 orelse Bytes < 0,
    IsOverdrawn = Cpu < -FullCpu orelse Bytes < -part_of(Size, ?OVERDRAFT),
    IsReady = Cpu >= FullCpu andalso Bytes >= part_of(Size, ?LEAST_BURST) andalso Waiting =:= 0,
    if
        IsOverdrawn; Level =:= 2, IsEmpty -> 2;
        IsEmpty; Waiting > MostWaiting; Level > 0, not IsReady -> 1;
        true -> 0
    end.
