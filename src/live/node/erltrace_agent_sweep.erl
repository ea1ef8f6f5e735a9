%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds which processes have run since the round before, from their reductions. It asks only what the VM can tell of
%% an idle process without scheduling it, which is ten times cheaper than any other question.
-module(erltrace_agent_sweep).
-export([new/1, pass/2, is_running/1, note/3, excuse/2, noted/2, all_noted/1]).
-export_type([sweep/0, change/0, rest/0]).

%% A process that has woken has made so many reductions at least. A signal, such as a question of ours, costs it one.
-define(WAKING, 8).
%% One that only wakes to pass over new mail makes no more than this for each message.
-define(FOR_MAIL, 12).
%% The dead are forgotten when the table has twice as many as live, and this many more.
-define(SLACK, 1000).

%% The table has {Pid, Reductions, Queued, Note}. The note is `moved` until a pass finds that the process has not.
-opaque sweep() :: {ets:tid(), Spared :: #{pid() | port() => true}}.
%% A process that has woken or is new, with its reductions since the pass before.
-type change() :: {pid(), Work :: non_neg_integer(), Queued :: non_neg_integer(), IsRunning :: boolean()}.
%% A process that has not moved since the pass before, but had until then. Or one that has woken, but perhaps only for
%% its mail or a signal, or that is in a native function, which makes no reductions.
-type rest() :: {pid(), settled | stirred}.

-spec new([pid() | port()]) -> sweep().
new(Spared) -> {ets:new(erltrace_sweep, []), maps:from_list([{Party, true} || Party <- Spared])}.

-spec pass(sweep(), IsFirst :: boolean()) -> {[change()], [rest()]}.
pass({Table, Spared}, IsFirst) ->
    forget_the_dead(Table),
    Visit = fun(Pid, Found) when is_map_key(Pid, Spared) -> Found;
               (Pid, Found) ->
                    Now = process_info(Pid, [reductions, message_queue_len, status]),
                    compare(Table, Pid, ets:lookup(Table, Pid), Now, IsFirst, Found)
            end,
    erltrace_agent_pace:fold(Visit, {[], []}, processes()).

-spec compare(ets:tid(), pid(), [tuple()], [tuple()] | undefined, boolean(), Found) -> Found
              when Found :: {[change()], [rest()]}.
compare(_, _, _, undefined, _, Found) ->
    Found;
compare(_, _, [{_, Reductions, Queued, Note}], [{_, Reductions}, {_, Queued}, {_, waiting}], _, Found)
  when Note =/= moved ->
    Found;
compare(Table, Pid, [], [{_, Reductions}, {_, Queued}, {_, Status}], IsFirst, {Changes, Rests}) ->
    ets:insert(Table, {Pid, Reductions, Queued, moved}),
    {[{Pid, if IsFirst -> 0; true -> Reductions end, Queued, is_running(Status)} | Changes], Rests};
compare(Table, Pid, [{_, Before, QueuedBefore, Note}], [{_, Reductions}, {_, Queued}, {_, Status}], _,
        {Changes, Rests}) ->
    Work = Reductions - Before,
    Mail = Queued - QueuedBefore,
    HasMoved = Mail < 0 orelse Work >= ?WAKING + ?FOR_MAIL * Mail,
    ets:insert(Table, {Pid, Reductions, Queued, if HasMoved -> moved; Note =:= moved -> settled; true -> Note end}),
    IsRunning = is_running(Status),
    {[{Pid, Work, Queued, IsRunning} || HasMoved orelse Mail > 0 orelse IsRunning] ++ Changes,
     if
         HasMoved -> Rests;
         Mail > 0; IsRunning -> [{Pid, stirred} | Rests];
         Note =:= moved -> [{Pid, settled} | Rests];
         true -> Rests
     end}.

-spec is_running(atom()) -> boolean().
is_running(Status) -> Status =:= running orelse Status =:= runnable orelse Status =:= garbage_collecting.

-spec forget_the_dead(ets:tid()) -> term().
forget_the_dead(Table) ->
    ets:info(Table, size) > 2 * erlang:system_info(process_count) + ?SLACK andalso
        erltrace_agent_pace:fold(fun(Pid, _) -> lives(Pid) orelse ets:delete(Table, Pid) end, true,
                                 ets:select(Table, [{{'$1', '_', '_', '_'}, [], ['$1']}])).

%% Unlike is_process_alive/1, this schedules no idle process.
-spec lives(pid()) -> boolean().
lives(Pid) -> process_info(Pid, status) =/= undefined.

%% Many questions in one round would make it seem to have woken.
-spec excuse(sweep(), pid()) -> term().
excuse({Table, _}, Pid) -> [ets:update_element(Table, Pid, {2, Count}) || {_, Count} <- [process_info(Pid, reductions)]].

%% The note on a process that has settled stays until it moves.
-spec note(sweep(), pid(), tuple() | idle) -> boolean().
note({Table, _}, Pid, Note) -> ets:update_element(Table, Pid, {4, Note}).

-spec noted(sweep(), pid()) -> [{pid(), Queued :: non_neg_integer(), Note :: tuple()}].
noted({Table, _}, Pid) -> [{Pid, Queued, Note} || {_, _, Queued, Note} <- ets:lookup(Table, Pid), is_tuple(Note)].

-spec all_noted(sweep()) -> [{pid(), Queued :: non_neg_integer(), Note :: tuple()}].
all_noted({Table, _}) ->
    erltrace_agent_pace:flatmap(fun({Pid, _, _} = Noted) -> [Noted || lives(Pid)] end,
                                ets:select(Table, [{{'$1', '_', '$2', '$3'}, [{is_tuple, '$3'}],
                                                    [{{'$1', '$2', '$3'}}]}])).
