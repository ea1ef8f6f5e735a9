%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes the `busy` records: where the processes that work the most, or have the longest mailboxes, are found running.
%% It looks at them many times between two rounds, and a record counts the looks that found one stack.
-module(erltrace_agent_busy).
-export([new/1, pause_ms/1, look/1, records/1]).
-export_type([busy/0]).

-define(MOST_WORKERS, 12).
-define(MOST_MAILBOXES, 3).
-define(LEAST_WORK, 10000).
-define(LEAST_MAIL, 100).
%% A process that was running at the sweep counts as if it had made so many more reductions, since time need make none.
-define(RUNNING_BONUS, 100000).
%% The pause between two looks varies from this to three times as much, so that it falls into step with no timer.
-define(LEAST_PAUSE_MS, 10).
%% It is also at least so many times as long as the look before it.
-define(REST_FACTOR, 100).
-define(MOST_RECORDS, 25).

-opaque busy() :: #{suspects := [pid()],
                    looked_at := integer(), % by the monotonic clock, in microseconds
                    pause_ms := pos_integer(),
                    found := #{{pid(), Stack :: list()} => {Looks :: pos_integer(), Us :: non_neg_integer()}}}.

-spec new([erltrace_agent_sweep:change()]) -> busy().
new(Changes) ->
    Work = fun({_, Reductions, _, IsRunning}) ->
               Reductions - ?LEAST_WORK + if IsRunning -> ?RUNNING_BONUS; true -> 0 end
           end,
    Suspects = erltrace_agent_pace:top(?MOST_WORKERS, Work, Changes)
        ++ erltrace_agent_pace:top(?MOST_MAILBOXES, fun({_, _, Queued, _}) -> Queued - ?LEAST_MAIL end, Changes),
    #{suspects => lists:usort([Pid || {Pid, _, _, _} <- Suspects]), looked_at => erlang:monotonic_time(microsecond),
      pause_ms => ?LEAST_PAUSE_MS, found => #{}}.

-spec pause_ms(busy()) -> timeout().
pause_ms(#{suspects := []}) -> infinity;
pause_ms(#{pause_ms := Pause}) -> Pause.

-spec look(busy()) -> busy().
look(#{suspects := Suspects, looked_at := Before, found := Found} = Busy) ->
    Now = erlang:monotonic_time(microsecond),
    Places = [{Pid, Stack} || Pid <- Suspects, is_running([process_info(Pid, status)]),
                              Answers <- [process_info(Pid, [status, message_queue_len, current_stacktrace])],
                              is_running(Answers), [_, {_, Queued}, {_, Stack}] <- [Answers], works(Stack, Queued)],
    Count = fun(Place, Sum) ->
                {Looks, Us} = maps:get(Place, Sum, {0, 0}),
                Sum#{Place => {Looks + 1, Us + Now - Before}}
            end,
    TookUs = erlang:monotonic_time(microsecond) - Now,
    Busy#{looked_at := Now, found := lists:foldl(Count, Found, Places),
          pause_ms := max(?LEAST_PAUSE_MS + erlang:phash2(Now, 2 * ?LEAST_PAUSE_MS), TookUs * ?REST_FACTOR div 1000)}.

-spec is_running([tuple() | undefined]) -> boolean().
is_running([{status, Status} | _]) -> erltrace_agent_sweep:is_running(Status);
is_running(_) -> false.

%% One that is ready to run where it waits has only just woken, unless it has much mail to search there.
-spec works(list(), Queued :: non_neg_integer()) -> boolean().
works([], _) ->
    false;
works(Stack, Queued) ->
    Queued > ?LEAST_MAIL orelse lists:member(erltrace_agent_awaited:wait_in(Stack), [other, callback]).

-spec records(busy()) -> [tuple()].
records(#{found := Found}) ->
    [{busy, Pid, [{looks, Looks}, {time, Us div 1000}, {stack, Stack}], erlang:timestamp()}
     || {{Pid, Stack}, {Looks, Us}} <- erltrace_agent_pace:top(?MOST_RECORDS, fun({_, {_, Time}}) -> Time end,
                                                               maps:to_list(Found))].
