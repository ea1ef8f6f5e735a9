%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes the `stall` records, from what the VM reports to a system monitor. Before OTP 28 a node has only one of those,
%% so we take the place only if it is free, and the VM frees it when this process ends.
%%
%% The VM does not hold back its reports, so this process only counts them, and never waits for anything else.
-module(erltrace_agent_stalls).
-export([run/1]).

-define(KINDS, [{long_gc, 100}, {long_schedule, 100}, {busy_port, true}, {busy_dist_port, true}]).
%% What has been counted is written after a second at first, and then ever less often.
-define(FIRST_PERIOD_MS, 1000).
-define(LONGEST_PERIOD_MS, 60000).
-define(MOST_COUNTED, 1000).
-define(MOST_RECORDS, 5).

%% For each process or port and kind: how often, the longest time, and where that was.
-type counts() :: #{{pid() | port(), atom()} => {pos_integer(), Ms :: non_neg_integer(), Stack :: list()}}.

-spec run(erltrace_agent:view()) -> term().
run(#{job := #{subject := Subject}} = View) ->
    case erlang:function_exported(trace, system, 3) of
        true ->
            %% The session lasts for as long as its handle is kept.
            Session = apply(trace, session_create, [erltrace, self(), []]),
            [apply(trace, system, [Session, Kind, Value]) || {Kind, Value} <- ?KINDS],
            count(#{}, ?FIRST_PERIOD_MS, View),
            apply(trace, session_destroy, [Session]);
        false ->
            %% A command has yet to start its own.
            Subject =/= command andalso erlang:system_monitor() =:= undefined andalso
                erlang:system_monitor(self(), [if Value =:= true -> Kind; true -> {Kind, Value} end
                                               || {Kind, Value} <- ?KINDS]),
            count(#{}, ?FIRST_PERIOD_MS, View)
    end.

-spec count(counts(), pos_integer(), erltrace_agent:view()) -> ok.
count(Counts, Period, View) ->
    receive
        {monitor, Party, Kind, Details} when map_size(Counts) < ?MOST_COUNTED; is_map_key({Party, Kind}, Counts) ->
            Counts =:= #{} andalso erlang:send_after(Period, self(), write),
            {Times, Longest, Stack} = maps:get({Party, Kind}, Counts, {0, 0, []}),
            {Ms, Place} = max({Longest, Stack}, measure(Details)),
            count(Counts#{{Party, Kind} => {Times + 1, Ms, Place}}, Period, View);
        write ->
            write(Counts, View),
            count(#{}, min(Period + Period div 10, ?LONGEST_PERIOD_MS), View);
        tracing_ended ->
            write(Counts, View);
        _ ->
            count(Counts, Period, View)
    end.

%% Of a busy port the VM gives only the port. A long turn has the function in which it ended.
-spec measure(list() | port() | pid()) -> {Ms :: non_neg_integer(), Stack :: list()}.
measure(Details) when is_list(Details) ->
    {lists:sum([Ms || {timeout, Ms} <- Details]), [{M, F, A, []} || {out, {M, F, A}} <- Details]};
measure(_) ->
    {0, []}.

-spec write(counts(), erltrace_agent:view()) -> ok.
write(Counts, #{courier := Courier, spared := Spared}) ->
    Worst = erltrace_agent_pace:top(?MOST_RECORDS, fun({_, {Times, Ms, _}}) -> Times + Ms end,
                                    [Each || {{Party, _}, _} = Each <- maps:to_list(Counts),
                                             not lists:member(Party, Spared)]),
    erltrace_agent_courier:post(Courier, [{stall, Party, [{kind, Kind}, {count, Times}] ++ [{time, Ms} || Ms > 0]
                                                             ++ [{stack, Stack} || Stack =/= []], erlang:timestamp()}
                                          || {{Party, Kind}, {Times, Ms, Stack}} <- Worst]).
