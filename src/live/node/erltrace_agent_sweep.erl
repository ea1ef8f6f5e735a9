%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds which processes have run since the round before, from their reductions. It asks only what the VM can tell of
%% an idle process without scheduling it, which is ten times cheaper than any other question. It then picks those that
%% are most worth such questions, and the others wait for a later round.
-module(erltrace_agent_sweep).
-export([new/1, pass/4, is_running/1, note/3, recall/2, excuse/2]).
-export_type([sweep/0, change/0, note/0, findings/1]).

%% A process that has woken has made so many reductions at least. A signal, such as a question of ours, costs it one.
-define(WAKING, 8).
%% One that only wakes to pass over new mail makes no more than this for each message.
-define(FOR_MAIL, 12).
%% A pass picks so many processes to be weighed, and so many to have their stacks read.
-define(MOST_PICKED, 2500).
%% In picking, a waiting message counts as so many reductions, and so does being found running.
-define(URGENCY, 1000000).
%% The dead are forgotten when the table has twice as many as live, and this many more.
-define(SLACK, 1000).

%% The table has {Pid, Reductions, Queued, Owed, Note}. Owed is what the process has done since it was last picked to
%% be weighed.
-opaque sweep() :: {ets:tid(), Spared :: #{pid() | port() => true}}.
%% The last two are for erltrace_agent_stills to set, and stay until the process moves.
-type note() :: moved | {settled, Since :: integer() | now} | idle
              | {Since :: integer(), Place :: term(), Wait :: atom()}.
-type change() :: {pid(), Work :: non_neg_integer(), Queued :: non_neg_integer(), IsRunning :: boolean()}.
%% `resting` have not moved, but their stacks are not known, or may have changed. `unseen` counts those of them
%% that are left for later.
-type findings(Sum) :: #{changes := [change()], resting := [pid()], unseen := non_neg_integer(), sum := Sum}.

-type visit(Sum) :: fun((pid(), Queued :: non_neg_integer(), note(), Sum) -> Sum).
-type tally(Sum) :: {erltrace_agent_pace:contest(change()), erltrace_agent_pace:contest(pid()),
                     Unseen :: non_neg_integer(), Sum}.

-spec new([pid() | port()]) -> sweep().
new(Spared) -> {ets:new(erltrace_sweep, []), maps:from_list([{Party, true} || Party <- Spared])}.

%% Before is when the pass before ended, or `first`. Visit is folded over the processes that are as their notes say.
-spec pass(sweep(), integer() | first, visit(Sum), Sum) -> findings(Sum).
pass({Table, Spared}, Before, Visit, Sum) ->
    forget_the_dead(Table),
    Step = fun(Pid, Tally) when is_map_key(Pid, Spared) -> Tally;
              (Pid, Tally) ->
                   case process_info(Pid, [reductions, message_queue_len, status]) of
                       [{_, Reductions}, {_, Queued}, {_, Status}] ->
                           Now = {Pid, Reductions, Queued, is_running(Status)},
                           tally(update(Table, ets:lookup(Table, Pid), Now, Before), Visit, Tally);
                       undefined ->
                           Tally
                   end
           end,
    Contest = erltrace_agent_pace:contest(?MOST_PICKED),
    {ToWeigh, ToLook, Unseen, Final} = erltrace_agent_pace:fold(Step, {Contest, Contest, 0, Sum}, processes()),
    Changes = erltrace_agent_pace:winners(ToWeigh),
    [ets:update_element(Table, Pid, {4, 0}) || {Pid, _, _, _} <- Changes],
    #{changes => Changes, resting => erltrace_agent_pace:winners(ToLook), unseen => max(0, Unseen - ?MOST_PICKED),
      sum => Final}.

%% A process is stirred if it has woken, but perhaps only for its mail or a signal, or if it is in a native function,
%% which makes no reductions.
-spec update(ets:tid(), [tuple()], {pid(), non_neg_integer(), non_neg_integer(), boolean()}, integer() | first) ->
          {change(), Owed :: non_neg_integer(), note(), IsStirred :: boolean()}.
update(_, [{Pid, Reductions, Queued, Owed, Note}], {Pid, Reductions, Queued, false}, _) when Note =/= moved ->
    {{Pid, 0, Queued, false}, Owed, Note, false};
update(Table, [], {Pid, Reductions, Queued, IsRunning}, Before) ->
    ets:insert(Table, {Pid, Reductions, Queued, Reductions + 1, moved}),
    {{Pid, if Before =:= first -> 0; true -> Reductions end, Queued, IsRunning}, Reductions + 1, moved, false};
update(Table, [{Pid, Earlier, QueuedEarlier, OwedEarlier, Noted}], {Pid, Reductions, Queued, IsRunning}, Before) ->
    {Work, Mail} = {Reductions - Earlier, Queued - QueuedEarlier},
    HasMoved = Mail < 0 orelse Work >= ?WAKING + ?FOR_MAIL * Mail,
    IsStirred = not HasMoved andalso (Mail > 0 orelse IsRunning),
    Owed = OwedEarlier + if HasMoved; IsStirred -> Work + 1; true -> 0 end,
    Note = if
               HasMoved -> moved;
               IsStirred, tuple_size(Noted) =:= 3 -> Noted;
               IsStirred -> {settled, now};
               Noted =:= moved -> {settled, Before};
               true -> Noted
           end,
    ets:insert(Table, {Pid, Reductions, Queued, Owed, Note}),
    {{Pid, Work, Queued, IsRunning}, Owed, Note, IsStirred}.

%% Of those that rest, one with mail matters most, and then one that has come to rest late.
-spec tally({change(), non_neg_integer(), note(), boolean()}, visit(Sum), tally(Sum)) -> tally(Sum).
tally({_, 0, idle, _}, _, Tally) ->
    Tally;
tally({{Pid, Work, Queued, IsRunning} = Change, Owed, Note, IsStirred}, Visit, {ToWeigh, ToLook, Unseen, Sum}) ->
    Urgency = ?URGENCY * (Queued + if IsRunning -> 1; true -> 0 end),
    Weighing = erltrace_agent_pace:enter(Change, if Owed > 0 -> Owed + Work + Urgency; true -> 0 end, ToWeigh),
    case Note of
        {settled, Since} ->
            Score = Urgency + if is_integer(Since) -> Since + 1; true -> ?URGENCY end,
            {Weighing, erltrace_agent_pace:enter(Pid, Score, ToLook), Unseen + 1, Sum};
        {_, _, _} when IsStirred -> {Weighing, erltrace_agent_pace:enter(Pid, Urgency, ToLook), Unseen, Sum};
        {_, _, _} -> {Weighing, ToLook, Unseen, Visit(Pid, Queued, Note, Sum)};
        _ -> {Weighing, ToLook, Unseen, Sum}
    end.

-spec is_running(atom()) -> boolean().
is_running(Status) -> Status =:= running orelse Status =:= runnable orelse Status =:= garbage_collecting.

%% Unlike is_process_alive/1, asking for the status schedules no idle process.
-spec forget_the_dead(ets:tid()) -> term().
forget_the_dead(Table) ->
    Forget = fun(Pid, _) -> process_info(Pid, status) =/= undefined orelse ets:delete(Table, Pid) end,
    ets:info(Table, size) > 2 * erlang:system_info(process_count) + ?SLACK
        andalso erltrace_agent_pace:fold(Forget, true, ets:select(Table, [{{'$1', '_', '_', '_', '_'}, [], ['$1']}])).

-spec note(sweep(), pid(), note()) -> boolean().
note({Table, _}, Pid, Note) -> ets:update_element(Table, Pid, {5, Note}).

-spec recall(sweep(), pid()) -> {Queued :: non_neg_integer(), note()}.
recall({Table, _}, Pid) ->
    case ets:lookup(Table, Pid) of
        [{_, _, Queued, _, Note}] -> {Queued, Note};
        [] -> {0, moved}
    end.

%% Many questions in one round would make the process seem to have woken.
-spec excuse(sweep(), pid()) -> term().
excuse({Table, _}, Pid) ->
    [ets:update_element(Table, Pid, {2, Count}) || {_, Count} <- [process_info(Pid, reductions)]].
