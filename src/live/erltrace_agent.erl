%% SPDX-License-Identifier: GPL-2.0-or-later
%% Runs on the traced node. This is the guard: it starts the other processes and tracing, and undoes both whatever
%% happens. Each of the others has a module named erltrace_agent_...:
%%
%%   tracer     takes the events and enforces the limits
%%   courier    sends the records to the helper
%%   lookouts   see that the tracer finds a scheduler
%%   snapshot   describes processes
%%   mailboxes  samples the mailboxes that grow
%%   waits      notes the calls that began before the recording
%%   janitor    cleans up if the guard is killed
%%
%% erltrace_loader joins all modules of that name into one. It may be compiled by another release than the node's,
%% so they keep to OTP 23 and to plain instructions: no bit syntax or records. While tracing is on they call only
%% modules that every node has loaded, since the code server's work for us would be traced.
-module(erltrace_agent).
-export([run/1]).
-export_type([job/0, reason/0]).

%% How often the guard wakes up.
-define(ROUND_MS, 20).
%% Tracing starts after the first snapshot, so that a reader knows each process before its first event,
%% but waits no longer than this for it.
-define(FIRST_SNAPSHOT_MS, 1000).
%% At the end, how long each observer gets for its last records.
-define(LAST_RECORDS_MS, 5000).

%% erltrace_job's map, with `helper` and perhaps `spared` or `live`. The guard adds its processes and what it found out.
-type job() :: #{atom() => term()}.
-type reason() :: {atom(), term()} | atom().
-type ending() :: {tracer_exited, term()} | {finish, reason(), erlang:timestamp()} | {abandon, reason()}.

-spec run(job()) -> term().
run(#{helper := Helper, processes := Processes, functions := Functions} = Job) ->
    process_flag(priority, max),
    %% No tracer sees us then. Two that traced each other would feed on each other's events.
    process_flag(sensitive, true),
    process_flag(trap_exit, true),
    monitor(process, Helper),
    Janitor = start_hidden(max, fun erltrace_agent_janitor:run/0),
    try
        Found = Job#{janitor => Janitor,
                     targets => lists:map(fun erltrace_agent_targets:resolve/1, Processes),
                     patterns => lists:usort(lists:flatmap(fun erltrace_agent_functions:resolve/1, Functions))},
        {Hooks, Notices} = find_hooks(Found),
        guard(Found#{hooks => Hooks}, Notices)
    catch
        throw:{refused, _} = Refusal -> Helper ! Refusal
    end.

%%% Before tracing

-spec find_hooks(job()) -> {[erltrace_agent_hooks:hook()], [string()]}.
find_hooks(#{events := Events, janitor := Janitor} = Job) ->
    Candidates = erltrace_agent_hooks:candidates(Events),
    check_unused(Job#{hooks => Candidates}),
    Patterns = [MFA || #{function := MFA} <- Candidates],
    Session = erltrace_agent_session:open(self()),
    erltrace_agent_janitor:ensure(Janitor,
                                  fun() -> erltrace_agent_hooks:verify(Session, Candidates, Events) end,
                                  fun() -> erltrace_agent_session:close(Session, Patterns) end).

%% A pattern of someone else's on sends or receives would keep events from us, even if we set none ourselves.
-spec check_unused(job()) -> ok.
check_unused(#{flags := Flags} = Job) ->
    Messages = [Flag || Flag <- Flags, Flag =:= send orelse Flag =:= 'receive'],
    erltrace_agent_session:check_unused(Messages ++ [Pattern || {Pattern, _} <- match_specs(Job)]).

-spec match_specs(job()) -> [{erltrace_agent_session:pattern(), erltrace_agent_session:match_spec()}].
match_specs(#{patterns := Patterns, hooks := Hooks, events := Events}) ->
    erltrace_agent_hooks:match_specs(Patterns, Hooks, Events).

-spec guard(job(), [string()]) -> term().
guard(#{helper := Helper} = Job, Notices) ->
    Staffed = start_processes(Job),
    Why = try
              introduce(Staffed, Notices),
              wind_down(trace(Staffed), Staffed)
          after
              lists:foreach(fun(Pid) -> exit(Pid, kill) end, staff(Staffed))
          end,
    erlang:send(Helper, {stopped, Why}, [noconnect]).

%% All start before tracing does, or their births would be events.
-spec start_processes(job()) -> job().
start_processes(#{helper := Helper, events := Events, snapshot := Snapshot} = Job) ->
    Courier = start_hidden(max, fun() -> erltrace_agent_courier:run(Helper) end),
    Shared = Job#{courier => Courier,
                  guard => self(),
                  unfreed => atomics:new(1, []),
                  roster => if Snapshot -> erltrace_agent_roster:new(); true -> none end,
                  asked => if Snapshot -> erltrace_agent_children:new(); true -> none end,
                  sockets => erltrace_agent_sockets:new(Events),
                  secrets => erltrace_agent_secrets:new(Events),
                  hints => erltrace_agent_mailboxes:new_hints(Events)},
    Tracer = start_hidden(max, fun() -> erltrace_agent_tracer:run(Shared) end),
    Observers = [{"The snapshot", normal, fun erltrace_agent_snapshot:run/1} || Snapshot]
        ++ [{"The sampling of mailboxes", high, fun erltrace_agent_mailboxes:run/1} || lists:member(mailbox, Events)]
        ++ [{"The list of earlier calls", normal, fun erltrace_agent_waits:run/1} || erltrace_agent_waits:is_wanted(Job)],
    Shared#{tracer => Tracer,
            session => erltrace_agent_session:open(Tracer),
            lookouts => [start_hidden(max, Lookout) || Lookout <- erltrace_agent_lookouts:needed(Tracer)],
            observers => maps:from_list([{start_hidden(Priority, fun() -> receive {start, Full} -> Run(Full) end end),
                                          Title} || {Title, Priority, Run} <- Observers])}.

%% Returns when the process is hidden. Those of the highest priority hold little, and must free events at once.
-spec start_hidden(normal | high | max, fun(() -> term())) -> pid().
start_hidden(Priority, Fun) ->
    Guard = self(),
    Pid = spawn_opt(fun() -> process_flag(sensitive, true), Guard ! {hidden, self()}, Fun() end,
                    [link, {priority, Priority}, {message_queue_data, off_heap}
                     | [{fullsweep_after, 0} || Priority =:= max]]),
    receive {hidden, Pid} -> Pid; {'EXIT', Pid, Reason} -> exit(Reason) end.

%% The janitor is not among them, since it stays until the code goes.
-spec staff(job()) -> [pid()].
staff(#{tracer := Tracer, courier := Courier, lookouts := Lookouts, observers := Observers}) ->
    [Tracer, Courier | Lookouts ++ maps:keys(Observers)].

%% The processes that are there for the recording's sake, and are neither traced nor described.
-spec spared(job()) -> [pid() | port()].
spared(#{helper := Helper, janitor := Janitor} = Job) ->
    [self(), Janitor, Helper | staff(Job)] ++ maps:get(spared, Job, [])
        ++ erltrace_agent_targets:carriers(node(Helper)).

%% Writes what comes before the first event. No event would tell the names that were registered before.
-spec introduce(job(), [string()]) -> term().
introduce(#{targets := Targets, observers := Observers, snapshot := Snapshot} = Job, Notices) ->
    Spared = spared(Job),
    Pids = [Pid || {Pid, _} <- erltrace_agent_targets:members(Targets, Spared)],
    Heading = heading(Job),
    Names = [{name, Pid, Name, erlang:timestamp()}
             || Pid <- Pids, {registered_name, Name} <- [process_info(Pid, registered_name)]],
    Alarms = if Snapshot -> erltrace_agent_alarms:standing(); true -> [] end,
    post(Job, [Heading | lists:map(fun notice/1, Notices)] ++ Names ++ Alarms),
    [Observer ! {start, Job#{pids => Pids, spared => Spared}} || Observer <- maps:keys(Observers)],
    Snapshot andalso receive first_snapshot_taken -> ok after ?FIRST_SNAPSHOT_MS -> ok end.

-spec heading(job()) -> tuple().
heading(#{events := Events, targets := Targets, hooks := Hooks} = Job) ->
    Facts = [{release, list_to_integer(erlang:system_info(otp_release))},
             {events, erltrace_agent_hooks:in_effect(Events, Hooks)},
             {processes, case lists:member(all, Targets) of true -> all; false -> some end},
             {took, [Behaviour || #{evidence := took, function := {Behaviour, _, _}} <- Hooks]}
             | [{live, true} || is_map_key(live, Job)]],
    {recording, node(), [Fact || {_, Value} = Fact <- Facts, Value =/= []], erlang:timestamp()}.

-spec notice(unicode:chardata()) -> {notice, binary()}.
notice(Text) -> {notice, unicode:characters_to_binary(Text)}.

%% These are few, so they need no credit.
-spec post(job(), [tuple()]) -> ok.
post(#{courier := Courier, tracer := Tracer}, Records) ->
    erltrace_agent_courier:post(Courier, Tracer, 0, [term_to_binary(Record) || Record <- Records], 0).

%%% While tracing

-spec trace(job()) -> ending().
trace(#{helper := Helper, janitor := Janitor, session := Session, seconds := Seconds} = Job) ->
    %% Another tracer may have come while we took the snapshot.
    check_unused(Job),
    erltrace_agent_sockets:note_open(maps:get(sockets, Job)),
    MatchSpecs = match_specs(Job),
    Own = [self(), Janitor | staff(Job)],
    erltrace_agent_janitor:ensure(
      Janitor,
      fun() ->
          [erltrace_agent_session:set_pattern(Session, Pattern, MatchSpec) || {Pattern, MatchSpec} <- MatchSpecs],
          set_flags(Job),
          [erlang:send(Pid, tracing, [noconnect]) || Pid <- [Helper | maps:keys(maps:get(observers, Job))]],
          Seconds =:= infinity orelse
              erlang:send_after(min(1000 * Seconds, 16#FFFFFFFF), self(), {finish, {seconds, Seconds}}),
          await_end(Job)
      end,
      fun() ->
          erltrace_agent_session:close(Session, [Pattern || {Pattern, _} <- MatchSpecs]),
          erltrace_agent_session:clear_flags(Session, Own)
      end).

%% A process may be spawned after we have looked, and before its parent has the flags. So we look twice.
-spec set_flags(job()) -> ok.
set_flags(#{session := Session, targets := Targets, flags := Flags, hooks := Hooks, unfreed := Unfreed} = Job) ->
    Common = [timestamp | Flags] ++ erltrace_agent_hooks:flags(Hooks),
    Set = fun({Target, OwnFlags}) ->
              erltrace_agent_session:set_flags(Session, Target, OwnFlags ++ Common),
              erltrace_agent_tracer:write_off_freed(Unfreed)
          end,
    erltrace_agent_targets:has_new(Targets) andalso Set({new_processes, []}),
    Spared = spared(Job) ++ erltrace_agent_secrets:note_keepers(maps:get(secrets, Job)),
    First = erltrace_agent_targets:members(Targets, Spared),
    lists:foreach(Set, First),
    lists:foreach(Set, erltrace_agent_targets:members(Targets, Spared) -- First).

-spec await_end(job()) -> ending().
await_end(#{helper := Helper, tracer := Tracer, observers := Observers} = Job) ->
    receive
        {'EXIT', Tracer, Reason} ->
            {tracer_exited, Reason};
        {'EXIT', Observer, Reason} when is_map_key(Observer, Observers), Reason =/= killed ->
            report_end(Job, Observer, Reason),
            await_end(Job);
        {'EXIT', _, Reason} ->
            {abandon, {crash, Reason}};
        {'DOWN', _, _, Helper, _} ->
            {abandon, {crash, noconnection}};
        {finish, Why} ->
            {finish, Why, erlang:timestamp()}
    after ?ROUND_MS ->
        erltrace_agent_tracer:end_round(Tracer),
        erltrace_agent_tracer:write_off_freed(maps:get(unfreed, Job)),
        %% A process stands still while the scheduler that it is bound to is offline, as the tracer's may be.
        case maps:get(lookouts, Job) =/= [] andalso erlang:system_info(schedulers_online) =:= 1 of
            true -> {abandon, {schedulers, 1}};
            false -> await_end(Job)
        end
    end.

%% The events are worth having without an observer's records, so its failure does not end tracing.
-spec report_end(job(), pid(), term()) -> ok.
report_end(_, _, normal) ->
    ok;
report_end(#{observers := Observers} = Job, Observer, Reason) ->
    post(Job, [notice(io_lib:format("~s is incomplete: ~0P", [map_get(Observer, Observers), Reason, 20]))]).

%%% After tracing

%% Waits until the last records are on their way, if they still can be sent. Returns why tracing stopped.
-spec wind_down(ending(), job()) -> reason().
wind_down({finish, Why, Time}, #{tracer := Tracer} = Job) ->
    erltrace_agent_tracer:finish(Tracer, Why),
    receive
        {'EXIT', Tracer, {stopped, Why} = Reason} -> close(Job, Reason, [{stopped, node(), Time}]);
        %% It has met a limit first, so the trace does not reach up to that time.
        {'EXIT', Tracer, Reason} -> close(Job, Reason, [])
    end;
wind_down({tracer_exited, Reason}, Job) ->
    close(Job, Reason, []);
wind_down({abandon, Why}, _) ->
    Why.

-spec close(job(), term(), [tuple()]) -> reason().
close(#{courier := Courier, observers := Observers} = Job, Reason, LastRecords) ->
    lists:foreach(fun(Observer) -> dismiss(Job, Observer) end, maps:keys(Observers)),
    post(Job, LastRecords),
    erltrace_agent_courier:finish(Courier),
    case Reason of {stopped, Why} -> Why; _ -> {crash, Reason} end.

-spec dismiss(job(), pid()) -> ok.
dismiss(#{helper := Helper} = Job, Observer) ->
    Monitor = monitor(process, Observer),
    Observer ! finish,
    receive
        {'DOWN', Monitor, _, _, noproc} ->
            receive {'EXIT', Observer, Why} -> report_end(Job, Observer, Why) after 0 -> ok end;
        {'DOWN', Monitor, _, _, Reason} -> report_end(Job, Observer, Reason);
        {'DOWN', _, _, Helper, _} -> ok
    after ?LAST_RECORDS_MS ->
        exit(Observer, kill),
        report_end(Job, Observer, timeout)
    end.
