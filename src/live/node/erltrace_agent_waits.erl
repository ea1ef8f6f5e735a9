%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes a `waiting` record for each traced process that is still in a call from before the recording, and a `stack`
%% record for the servers at the end of those calls. A node that hung earlier would leave no event to show it.
-module(erltrace_agent_waits).
-export([is_wanted/1, run/1]).

%% A caller must stand still for this long, or its call was just under way.
-define(STILL_MS, 100).
%% Any signal makes a process run a little, our own questions too. So it is given several chances.
-define(CHANCES, 5).
%% A caller whose events may be hidden is looked at this often. With so many reductions it has done more than to take
%% in a few signals, such as the sampler's.
-define(WATCH_MS, 1000).
-define(WORK_REDUCTIONS, 20).

%% What a watched caller had at the last look.
-type look() :: {pid(), Reductions :: non_neg_integer(), Queued :: non_neg_integer(), Stack :: list()}.

%% The events must show whether a call began or ended during the recording.
-spec is_wanted(erltrace_agent:job()) -> boolean().
is_wanted(#{snapshot := Snapshot, flags := Flags}) -> Snapshot andalso [send, 'receive'] -- Flags =:= [].

-spec run(erltrace_agent:view()) -> term().
run(#{job := #{events := Events}, courier := Courier, pids := Pids, roster := Roster, access := Access}) ->
    Early = [Pid || Pid <- Pids, erltrace_agent_awaited:is_calling(Pid), visibility(Access, Pid) =/= hidden],
    receive tracing -> ok; finish -> exit(normal) end,
    Traced = Early -- erltrace_agent_keepers:find(Events),
    Waits = lists:flatmap(fun look_at_caller/1, standing_still(Traced, ?CHANCES, true)),
    Servers = lists:usort([Server || {waiting, _, Server, _, _} <- Waits, erltrace_agent_awaited:is_local(Server)]),
    lists:foreach(fun(Server) -> erltrace_agent_roster:note(Roster, Server) end, Servers),
    Stacks = lists:flatmap(fun look_at_server/1, Servers -- [element(2, Wait) || Wait <- Waits]),
    Looks = [look(Pid) || Wait <- Waits, Pid <- [element(2, Wait)], visibility(Access, Pid) =:= unknown],
    watch(Looks, write(erltrace_agent_courier:outlet(Courier), Waits ++ Stacks)).

-spec write(erltrace_agent_courier:outlet(), [tuple()]) -> erltrace_agent_courier:outlet().
write(Outlet, Records) ->
    lists:foldl(fun(Record, Next) -> erltrace_agent_courier:write(Next, [Record]) end, Outlet, Records).

%% A sensitive process has no event that would end its wait. The VM does not tell that flag, but it hides the
%% dictionary too, in which proc_lib always has an entry. It also hides the backtrace, but printing that can hold up
%% a scheduler for seconds.
-spec visibility(erltrace_agent_dictionary:access(), pid()) -> shown | hidden | unknown.
visibility(Access, Pid) ->
    case erltrace_agent_dictionary:read(Access, Pid, ['$initial_call'], [initial_call]) of
        {Entries, [{_, {proc_lib, init_p, _}}]} when Entries =/= unread ->
            case erltrace_agent_dictionary:initial_call(Entries) of undefined -> hidden; _ -> shown end;
        _ ->
            unknown
    end.

%% Writes a `stack` record for each of these callers that has run, so that a reader can tell whether it did so unseen.
-spec watch([look()], erltrace_agent_courier:outlet()) -> ok.
watch([], _) ->
    ok;
watch(Looks, Outlet) ->
    IsLast = receive finish -> true after ?WATCH_MS -> false end,
    Pairs = [{Before, look(element(1, Before))} || Before <- Looks],
    Written = write(Outlet, [{stack, Pid, [{stack, Stack}], erlang:timestamp()}
                             || {Before, {Pid, _, _, Stack} = Now} <- Pairs, has_run(Before, Now)]),
    watch([Now || not IsLast, {{_, _, _, Stack}, {_, _, _, Stack} = Now} <- Pairs, Stack =/= []], Written).

%% A process that has exited has an empty stack.
-spec look(pid()) -> look().
look(Pid) ->
    case process_info(Pid, [reductions, message_queue_len, current_stacktrace]) of
        [{_, Reductions}, {_, Queued}, {_, Stack}] -> {Pid, Reductions, Queued, Stack};
        undefined -> {Pid, 0, 0, []}
    end.

%% New mail costs reductions too.
-spec has_run(look(), look()) -> boolean().
has_run({_, Reductions, Queued, [{gen, do_call, _, _} | _] = Stack}, {_, NewReductions, NewQueued, Stack}) ->
    NewReductions - Reductions >= ?WORK_REDUCTIONS andalso NewQueued =< Queued;
has_run(_, _) ->
    true.

%% The callers that did not run during one pause. A caller also runs just to take in new mail, so one whose mailbox has
%% grown counts too, but only while tracing is on: its events then show whether it did more than that.
-spec standing_still([pid()], non_neg_integer(), boolean()) -> [pid()].
standing_still(Pids, Chances, _) when Pids =:= []; Chances =:= 0 ->
    [];
standing_still(Pids, Chances, WasTracing) ->
    Before = [{Pid, process_info(Pid, message_queue_len), process_info(Pid, reductions)} || Pid <- Pids],
    receive after ?STILL_MS -> ok end,
    IsTracing = receive finish -> self() ! finish, false after 0 -> WasTracing end,
    Still = [Pid || {Pid, Queued, Reductions} <- Before,
                    process_info(Pid, reductions) =:= Reductions
                        orelse IsTracing andalso process_info(Pid, message_queue_len) > Queued],
    Calling = lists:filter(fun erltrace_agent_awaited:is_calling/1, Pids -- Still),
    Still ++ standing_still(Calling, Chances - 1, IsTracing).

%% A suspended caller gets no record, since its reply may be in its mailbox already.
-spec look_at_caller(pid()) -> [tuple()].
look_at_caller(Pid) ->
    case process_info(Pid, [status, current_stacktrace]) of
        [{_, Status}, {_, [{gen, do_call, _, _} | _] = Stack}] when Status =/= suspended ->
            case erltrace_agent_awaited:find(Pid, call) of
                {[Server], Facts} -> [{waiting, Pid, Server, [{stack, Stack} | Facts], erlang:timestamp()}];
                {[], Facts} -> [{waiting, Pid, [{stack, Stack} | Facts], erlang:timestamp()}]
            end;
        _ ->
            []
    end.

-spec look_at_server(pid()) -> [tuple()].
look_at_server(Pid) ->
    [{stack, Pid, [{stack, Stack}], erlang:timestamp()}
     || {_, [_ | _] = Stack} <- [process_info(Pid, current_stacktrace)]].
