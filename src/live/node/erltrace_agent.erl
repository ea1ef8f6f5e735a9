%% SPDX-License-Identifier: GPL-2.0-or-later
%% Runs on the traced node. This is the guard: it starts the other processes and tracing, and undoes both whatever
%% happens. Each of the others has a module named erltrace_agent_...:
%%
%%   courier    fetches the events from the tracer, keeps them within the budget, and sends all records to the helper
%%   tracer     encodes the events, but only where the native tracer is not used
%%   scout      finds the processes that are asked for by a role, a label or a peer
%%   snapshot   describes processes
%%   mailboxes  samples the mailboxes that grow
%%   waits      notes the calls that began before the recording
%%   vitals     samples the node, and the processes and tables that lead or stand still
%%   stalls     counts what the VM reports to a system monitor
%%   telemetry  waits for the library of that name, if the node has not loaded it
%%   janitor    removes the code, and the patterns too if the guard is killed
%%
%% erltrace_loader joins all modules of that name into one. It may be compiled by another release than the node's,
%% so they keep to OTP 23 and to plain instructions: no bit syntax or records. While tracing is on they call only
%% modules that every node has loaded, since the code server's work for us would be traced.
-module(erltrace_agent).
-export([run/1, notice/1]).
-export_type([job/0, view/0, reason/0]).

%% How often the guard looks for reloaded modules and lost schedulers.
-define(ROUND_MS, 250).
%% Tracing starts after the first snapshot, so that a reader knows each process before its first event, and after the
%% sampler has asked for the schedulers' times, which would be events. It waits no longer than this for either.
-define(PREPARATION_MS, 1000).
%% At the end, how long each observer gets for its last records.
-define(LAST_RECORDS_MS, 5000).

%% What is asked for. It never changes.
-type job() :: #{processes := [erltrace_agent_targets:asked()],
                 functions := [erltrace_agent_functions:asked()],
                 states := [erltrace_agent_states:asked()],
                 events := [atom()],                    % the words of --events, with their abbreviations spelled out
                 flags := [atom()],                     % the process flags that those words need
                 snapshot := boolean(),
                 copies_dictionaries := boolean(),      % they are read even if only a whole copy can be had
                 secrets := [erltrace_agent_secrets:name()], % empty if they are kept
                 seconds := pos_integer() | infinity,
                 cpu_percent := pos_integer() | infinity,
                 file_size := pos_integer() | infinity, % this node's share of the file, in bytes
                 term_size := pos_integer(),            % a term of more bytes is cut
                 tracer := default | native | erlang,
                 library := {ok, binary()} | {error, Why :: unicode:chardata()},
                 subject := node | capture | command,   % erltrace record NODE, Wireshark, or erltrace record -- COMMAND
                 helper := pid(),                       % the process that gets the records
                 spared := [pid()]}.                    % the helper's own processes on this node

-type plan() :: erltrace_agent_plan:plan().

%% The processes that the guard has started, and what they share.
-type staff() :: #{courier := pid(),
                   tracer := erltrace_agent_courier:tracer(),
                   observers := #{pid() => Title :: string()},
                   scouts := [pid()],                   % the scout, if there is one; it is an observer too
                   session := erltrace_agent_session:session(),
                   roster := erltrace_agent_roster:roster(),
                   hints := erltrace_agent_mailboxes:hints()}.

%% What an observer is told when it starts.
-type view() :: #{job := job(),
                  guard := pid(),
                  courier := pid(),
                  session := erltrace_agent_session:session(),
                  roster := erltrace_agent_roster:roster(),
                  hints := erltrace_agent_mailboxes:hints(),
                  access := erltrace_agent_dictionary:access(),
                  targets := [erltrace_agent_targets:target()],
                  pids := [pid()],                      % the processes that are wanted at the start
                  spared := [pid() | port()]}.          % those that are there for the recording's sake

-type reason() :: asked | shutdown | {seconds | backlog | schedulers, pos_integer()} | {crash, term()}.
-type ending() :: {finish, reason(), erlang:timestamp() | unknown} | {abandon, reason()}.

%% Returns the janitor, which removes the code when it gets the message `leave`.
-spec run(job()) -> pid().
run(#{helper := Helper} = Job) ->
    process_flag(priority, max),
    %% No tracer sees us then. Two that traced each other would feed on each other's events.
    process_flag(sensitive, true),
    process_flag(trap_exit, true),
    monitor(process, Helper),
    Janitor = start_hidden(max, fun erltrace_agent_janitor:run/0),
    Answer = try {stopped, guard(Job, erltrace_agent_plan:make(Job, Janitor))}
             catch throw:{_, _} = Ending -> Ending
             end,
    erlang:send(Helper, Answer, [noconnect]),
    Janitor.

%%% Before tracing

-spec guard(job(), plan()) -> reason().
guard(Job, Draft) ->
    Staff = start_processes(Job, Draft),
    try
        Plan = with_found(Job, Draft, Staff),
        introduce(Job, Plan, Staff),
        wind_down(trace(Job, Plan, Staff), Job, Staff)
    after
        lists:foreach(fun(Pid) -> exit(Pid, shutdown) end, pids_of(Staff))
    end.

%% All start before tracing does, or their births would be events.
-spec start_processes(job(), plan()) -> staff().
start_processes(#{events := Events, snapshot := Snapshot} = Job, #{tracer := Kind, targets := Targets}) ->
    Guard = self(),
    Tables = #{roster => erltrace_agent_roster:new(), hints => erltrace_agent_mailboxes:new_hints()},
    Courier = start_hidden(max, fun() -> erltrace_agent_courier:run(Job, Guard, Tables) end),
    Tracer = case Kind of
                 native -> erltrace_agent_native:tracer(Courier);
                 erlang -> start_hidden(max, fun() -> erltrace_agent_tracer:run(Job, Guard, Courier) end)
             end,
    Courier ! {start, Tracer},
    Observers = [{"The snapshot", normal, fun erltrace_agent_snapshot:run/1} || Snapshot]
        ++ [{"The sampling of mailboxes", high, fun erltrace_agent_mailboxes:run/1} || lists:member(mailbox, Events)]
        ++ [{"The list of earlier calls", normal, fun erltrace_agent_waits:run/1}
            || erltrace_agent_waits:is_wanted(Job)]
        ++ [{"The recording of telemetry", high, fun erltrace_agent_telemetry:await/1}
            || erltrace_agent_telemetry:is_awaited(Job)]
        ++ [Observer || lists:member(vitals, Events),
                        Observer <- [{"The sampling of vital signs", high, fun erltrace_agent_vitals:run/1},
                                     {"The list of stalls", high, fun erltrace_agent_stalls:run/1}]],
    Start = fun(Priority, Run) -> start_hidden(Priority, fun() -> receive {start, View} -> Run(View) end end) end,
    Scouts = [Start(normal, fun erltrace_agent_scout:run/1) || lists:keymember(search, 1, Targets)],
    Tables#{courier => Courier,
            tracer => Tracer,
            session => erltrace_agent_session:open(Tracer),
            scouts => Scouts,
            observers => maps:from_list([{Scout, "The search for processes"} || Scout <- Scouts]
                                        ++ [{Start(Priority, Run), Title} || {Title, Priority, Run} <- Observers])}.

%% Returns when the process is hidden. Those of the highest priority hold little, and must free records at once.
-spec start_hidden(normal | high | max, fun(() -> term())) -> pid().
start_hidden(Priority, Fun) ->
    Guard = self(),
    Pid = spawn_opt(fun() -> process_flag(sensitive, true), Guard ! {hidden, self()}, Fun() end,
                    [link, {priority, Priority}, {message_queue_data, off_heap}
                     | [{fullsweep_after, 0} || Priority =:= max]]),
    receive {hidden, Pid} -> Pid; {'EXIT', Pid, Reason} -> exit(Reason) end.

%% The janitor is not among them, since it stays until the code goes.
-spec pids_of(staff()) -> [pid()].
pids_of(#{tracer := Tracer, courier := Courier, observers := Observers}) ->
    [Courier | [Tracer || is_pid(Tracer)] ++ maps:keys(Observers)].

%% The processes that work for the recording, and are neither traced nor described.
-spec spared(job(), plan(), staff()) -> [pid() | port()].
spared(#{helper := Helper, spared := Spared}, #{janitor := Janitor}, Staff) ->
    [self(), Janitor, Helper | pids_of(Staff)] ++ Spared ++ erltrace_agent_targets:carriers(node(Helper))
        ++ erltrace_agent_targets:helpers_of_vm().

-spec view(job(), plan(), staff()) -> view().
view(Job, #{access := Access, targets := Targets} = Plan, Staff) ->
    Spared = spared(Job, Plan, Staff),
    Pids = [Pid || {Pid, _} <- erltrace_agent_targets:members(Targets, Access, Spared)],
    (maps:with([courier, session, roster, hints], Staff))#{job => Job, guard => self(), targets => Targets,
                                                           access => Access, pids => Pids, spared => Spared}.

%% Starts the scout, and adds what it finds at once to the targets.
-spec with_found(job(), plan(), staff()) -> plan().
with_found(_, Plan, #{scouts := []}) ->
    Plan;
with_found(#{helper := Helper} = Job, #{access := Access, targets := Targets, states := States} = Plan,
           #{scouts := [Scout]} = Staff) ->
    Scout ! {start, view(Job, Plan, Staff)},
    receive
        {found, Matches, []} ->
            Plan#{targets := [{found, [Pid || {_, Pid} <- Matches]} | Targets],
                  states := erltrace_agent_states:add(Matches, States)};
        {found, _, [Text | _]} -> throw({refused, {{no_match, Access}, Text}});
        {'EXIT', _, Reason} -> throw({stopped, {crash, Reason}});
        {'DOWN', _, _, Helper, _} -> throw({stopped, {crash, noconnection}})
    end.

%% Writes what comes before the first event.
-spec introduce(job(), plan(), staff()) -> term().
introduce(#{snapshot := Snapshot, events := Events} = Job, #{notices := Notices} = Plan,
          #{observers := Observers, scouts := Scouts} = Staff) ->
    #{pids := Pids} = View = view(Job, Plan, Staff),
    Heading = erltrace_agent_plan:heading(Job, Plan),
    Names = names(Pids),
    Alarms = [Alarm || Snapshot, Alarm <- erltrace_agent_alarms:standing()],
    post(Staff, [Heading | lists:map(fun notice/1, Notices)] ++ Names ++ Alarms),
    [Observer ! {start, View} || Observer <- maps:keys(Observers) -- Scouts],
    [receive Sign -> ok after ?PREPARATION_MS -> ok end
     || Sign <- [first_snapshot_taken || Snapshot] ++ [schedulers_timed || lists:member(vitals, Events)]].

%% No event would tell the names that were registered before a process was traced.
-spec names([pid()]) -> [tuple()].
names(Pids) ->
    [{name, Pid, Name, erlang:timestamp()}
     || Pid <- Pids, {registered_name, Name} <- [process_info(Pid, registered_name)]].

-spec notice(unicode:chardata()) -> {notice, binary()}.
notice(Text) -> {notice, unicode:characters_to_binary(Text)}.

-spec post(staff(), [tuple()]) -> ok.
post(#{courier := Courier}, Records) -> erltrace_agent_courier:post(Courier, Records).

%%% While tracing

-spec trace(job(), plan(), staff()) -> ending().
trace(#{helper := Helper, seconds := Seconds} = Job,
      #{janitor := Janitor, functions := Functions, hooks := Hooks, tracer := Tracer, states := Asked} = Draft,
      #{session := Session, observers := Observers} = Staff) ->
    States = erltrace_agent_states:fit_to(Tracer, Asked),
    Plan = Draft#{states := States},
    note_exclusions(Staff, Asked, States),
    Patterns = erltrace_agent_patterns:new(Job, Functions, erltrace_agent_state_hooks:aim(Hooks, States)),
    %% Another tracer may have come while we took the snapshot.
    erltrace_agent_patterns:check_unused(Patterns),
    %% init:restart/0 kills us too, but keeps the patterns. This supervisor stops well before that.
    [monitor(process, Pid) || Pid <- [whereis(kernel_safe_sup)], is_pid(Pid)],
    erltrace_agent_janitor:ensure(
      Janitor,
      fun() ->
          Set = erltrace_agent_patterns:resume(Session, Patterns),
          set_flags(Job, Plan, Staff),
          [erlang:send(Pid, tracing, [noconnect]) || Pid <- [Helper | maps:keys(Observers)]],
          Seconds =:= infinity orelse
              erlang:send_after(min(1000 * Seconds, 16#FFFFFFFF), self(), {finish, {seconds, Seconds}}),
          await_end(Job, Plan, Staff, Set)
      end,
      fun() ->
          erltrace_agent_patterns:close(Session, Patterns),
          erltrace_agent_session:clear_flags(Session)
      end).

%% A process may be spawned after we have looked, and before its parent has the flags. So we look twice.
-spec set_flags(job(), plan(), staff()) -> ok.
set_flags(#{events := Events} = Job, #{targets := Targets} = Plan, Staff) ->
    Set = setter(Job, Plan, Staff),
    lists:member(sockets, Events) andalso post(Staff, erltrace_agent_sockets:open_ones()),
    First = members(Job, Plan, Staff),
    erltrace_agent_targets:has_new(Targets) andalso Set({new_processes, []}),
    lists:foreach(Set, First),
    lists:foreach(Set, members(Job, Plan, Staff) -- First).

%% Returns a function that starts to trace one member.
-spec setter(job(), plan(), staff()) -> fun(({pid() | new_processes, [atom()]}) -> term()).
setter(#{flags := Flags}, #{hooks := Hooks, tracer := Tracer}, #{session := Session}) ->
    Common = Flags ++ [timestamp || Tracer =:= erlang] ++ erltrace_agent_hooks:flags(Flags, Hooks),
    fun({Target, OwnFlags}) -> erltrace_agent_session:set_flags(Session, Target, OwnFlags ++ Common) end.

%% Traces processes that the scout has found since the start.
-spec admit([pid()], job(), plan(), staff()) -> ok.
admit(Pids, Job, Plan, Staff) ->
    Members = members(Job, Plan#{targets := [{found, Pids}]}, Staff),
    post(Staff, names([Pid || {Pid, _} <- Members])),
    lists:foreach(setter(Job, Plan, Staff), Members).

%% Sets the patterns that record these states from now on, and notes each server that is newly left out.
-spec aim(erltrace_agent_states:states(), job(), plan(), staff(), Patterns) -> {plan(), Patterns}
              when Patterns :: erltrace_agent_patterns:patterns().
aim(States, _, #{states := States} = Plan, _, Patterns) ->
    {Plan, Patterns};
aim(States, Job, #{hooks := Hooks, states := Before} = Plan, #{session := Session} = Staff, Patterns) ->
    Aimed = erltrace_agent_state_hooks:aim([Hook || #{evidence := state} = Hook <- Hooks], States),
    Replaced = erltrace_agent_patterns:replace(Session, Job, Aimed, Patterns),
    note_exclusions(Staff, Before, States),
    {Plan#{states := States}, Replaced}.

%% Only the Erlang tracer has any. A state that came after such a note would pass for the server's latest.
-spec note_exclusions(staff(), erltrace_agent_states:states(), erltrace_agent_states:states()) -> term().
note_exclusions(#{tracer := Tracer}, Before, States) ->
    Notes = erltrace_agent_states:exclusions(Before, States),
    Notes =:= [] orelse erltrace_agent_tracer:add_after_events(Tracer, Notes).

%% The keepers are sought after the members, so that none of those is missed.
-spec members(job(), plan(), staff()) -> [erltrace_agent_targets:member()].
members(#{events := Events} = Job, #{access := Access, targets := Targets} = Plan, Staff) ->
    Members = erltrace_agent_targets:members(Targets, Access, spared(Job, Plan, Staff)),
    Keepers = erltrace_agent_keepers:find(Events),
    post(Staff, [erltrace_agent_keepers:record(Keepers) || lists:member(sockets, Events)]),
    maps:to_list(maps:without(Keepers, maps:from_list(Members))).

-spec await_end(job(), plan(), staff(), erltrace_agent_patterns:patterns()) -> ending().
await_end(#{helper := Helper} = Job, #{states := States} = Plan,
          #{tracer := Tracer, courier := Courier, session := Session} = Staff, Patterns) ->
    GoOn = fun(Next) -> await_end(Job, Plan, Staff, Next) end,
    receive
        {admit, Scout, Matches} ->
            admit([Pid || {_, Pid} <- Matches], Job, Plan, Staff),
            {Next, Aimed} = aim(erltrace_agent_states:add(Matches, States), Job, Plan, Staff, Patterns),
            Scout ! admitted,
            await_end(Job, Next, Staff, follow_reloads(Staff, Aimed));
        {too_large, Pid} ->
            {Next, Aimed} = aim(erltrace_agent_states:exclude([Pid], States), Job, Plan, Staff, Patterns),
            await_end(Job, Next, Staff, Aimed);
        pause ->
            GoOn(erltrace_agent_patterns:pause(Session, follow_reloads(Staff, Patterns)));
        resume ->
            Resumed = erltrace_agent_patterns:resume(Session, Patterns),
            Courier ! resumed,
            GoOn(Resumed);
        loaded ->
            GoOn(erltrace_agent_patterns:renew(Session, follow_reloads(Staff, Patterns)));
        {finish, Why} ->
            follow_reloads(Staff, Patterns),
            {finish, Why, erlang:timestamp()};
        {'EXIT', Tracer, {shutdown, Why}} ->
            {finish, Why, unknown};
        {'EXIT', Observer, Reason} when is_map_key(Observer, map_get(observers, Staff)), Reason =/= killed ->
            report_end(Staff, Observer, Reason),
            GoOn(Patterns);
        {'EXIT', _, Reason} ->
            {abandon, {crash, Reason}};
        {'DOWN', _, _, Helper, _} ->
            {abandon, {crash, noconnection}};
        {'DOWN', _, _, _KernelSupervisor, _} ->
            {finish, shutdown, erlang:timestamp()}
    after ?ROUND_MS ->
        case is_pid(Tracer) andalso erltrace_agent_plan:lacks_a_scheduler(Job) of
            true -> {finish, {schedulers, 1}, erlang:timestamp()};
            false -> GoOn(follow_reloads(Staff, Patterns))
        end
    end.

-spec follow_reloads(staff(), erltrace_agent_patterns:patterns()) -> erltrace_agent_patterns:patterns().
follow_reloads(#{session := Session} = Staff, Patterns) ->
    case erltrace_agent_patterns:reloaded(Session, Patterns) of
        [] ->
            Patterns;
        Modules ->
            Renewed = erltrace_agent_patterns:resume(Session, Patterns),
            %% Readers know this notice by its first words, which event/coverage/notice.c lists.
            post(Staff, [notice(["Calls may be missing: ", atom_to_list(Module),
                                 " was loaded anew, and is traced again from here on"]) || Module <- Modules]),
            Renewed
    end.

%% The events are worth having without an observer's records, so its failure does not end tracing.
-spec report_end(staff(), pid(), term()) -> ok.
report_end(_, _, normal) ->
    ok;
report_end(#{observers := Observers} = Staff, Observer, Reason) ->
    post(Staff, [notice(io_lib:format("~s is incomplete: ~0P", [map_get(Observer, Observers), Reason, 20]))]).

%%% After tracing

%% Waits until the last records are on their way, if they still can be sent. Returns why tracing stopped.
-spec wind_down(ending(), job(), staff()) -> reason().
wind_down({abandon, Why}, _, _) ->
    Why;
wind_down({finish, Why, Time}, #{helper := Helper}, #{courier := Courier, observers := Observers} = Staff) ->
    %% A recorder that hangs can keep us here for long, and nothing may be sampled meanwhile.
    [Observer ! tracing_ended || Observer <- maps:keys(Observers)],
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> ok end,
    case erltrace_agent_courier:flush(Courier, Helper) of
        ok ->
            lists:foreach(fun(Observer) -> dismiss(Staff, Observer) end, maps:keys(Observers)),
            post(Staff, [{stopped, node(), Time} || Time =/= unknown]),
            erltrace_agent_courier:finish(Courier),
            Why;
        {error, Reason} ->
            {crash, Reason}
    end.

-spec dismiss(staff(), pid()) -> ok.
dismiss(Staff, Observer) ->
    Monitor = monitor(process, Observer),
    Observer ! finish,
    receive
        {'DOWN', Monitor, _, _, noproc} ->
            receive {'EXIT', Observer, Why} -> report_end(Staff, Observer, Why) after 0 -> ok end;
        {'DOWN', Monitor, _, _, Reason} ->
            report_end(Staff, Observer, Reason)
    after ?LAST_RECORDS_MS ->
        exit(Observer, shutdown),
        report_end(Staff, Observer, timeout)
    end.
