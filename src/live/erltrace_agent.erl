%% SPDX-License-Identifier: GPL-2.0-or-later
%% Runs on the traced node, as five processes. A guard starts tracing and undoes it whatever happens.
%% A tracer takes the events and enforces the limits. It must never wait, since its mailbox would grow
%% meanwhile: so a courier does its sending, and two lookouts see that it finds a scheduler.
%% It may be compiled by another release than the node's, so it keeps to OTP 23 and to plain instructions:
%% no bit syntax or records.
-module(erltrace_agent).
-export([run/1]).

%% Bytes under way to the helper. One large event can exceed this.
-define(CREDIT, 786432).
-define(BATCH, 65536).
-define(LARGEST, 4194304).
%% Bytes of events that wait for the tracer, or that it has handled and the VM has not freed yet.
-define(MOST_BACKLOG, 33554432).
%% The backlog is weighed at each event of BATCH bytes or more, and else after at least this many events.
-define(WEIGH_EVERY, 32).
%% How often the guard and the lookouts wake up.
-define(ROUND_MS, 20).

-type session() :: {session, term()} | legacy.
-type job() :: #{atom() => term()}.
-type tracer() :: #{atom() => term()}.
-type reason() :: {atom(), term()}.
-type ending() :: {tracer_exited, term()} | {finish | abandon, reason()}.

-spec run(job()) -> term().
run(#{helper := Helper} = Job) ->
    process_flag(priority, max),
    %% No tracer sees us then. Two that traced each other would feed on each other's events.
    process_flag(sensitive, true),
    process_flag(trap_exit, true),
    try
        Targets = lists:flatmap(fun(Target) -> find(Target, Helper) end, maps:get(processes, Job)),
        lists:foreach(fun check_function/1, maps:get(functions, Job)),
        has_sessions() orelse check_unused(Job),
        guard(Job, Targets)
    catch
        throw:{refused, _} = Refusal -> Helper ! Refusal
    end.

%%% Before tracing

-spec find(term(), pid()) -> [pid() | new_processes].
find(all, Helper) -> [new_processes | processes() -- [self(), Helper | carriers(node(Helper))]];
find(new, _) -> [new_processes];
find({Kind, Typed, Key}, _) ->
    Pid = try case Kind of name -> whereis(Key); pid -> list_to_pid(Key) end catch error:badarg -> undefined end,
    is_pid(Pid) andalso is_process_alive(Pid) orelse throw({refused, {no_process, Typed}}),
    [Pid].

%% The processes that carry our own connection: its owner, and with TLS a few more. Of those, the one that
%% receives is linked only to the supervisor that it shares with the one that sends.
-spec carriers(node()) -> [pid() | port()].
carriers(Node) when Node =:= node() ->
    [];
carriers(Node) ->
    {_, Controller} = lists:keyfind(Node, 1, erlang:system_info(dist_ctrl)),
    Near = links(Controller),
    Supervisors = [Pid || Pid <- Near, is_pid(Pid), node(Pid) =:= node(),
                          proc_lib:translate_initial_call(Pid) =:= {supervisor, tls_dyn_connection_sup, 1}],
    [Controller | Near] ++ lists:flatmap(fun links/1, Supervisors).

-spec links(pid() | port()) -> [pid() | port()].
links(Port) when is_port(Port) -> element(2, erlang:port_info(Port, links));
links(Pid) -> element(2, process_info(Pid, links)).

-spec check_function({string(), {module(), atom(), arity() | '_'}}) -> true.
check_function({Typed, {Module, Function, Arity}}) ->
    code:ensure_loaded(Module) =:= {module, Module} andalso matching(Module, Function, Arity) =/= []
        orelse throw({refused, {no_function, Typed}}).

-spec matching(module(), atom(), arity() | '_') -> [mfa()].
matching(Module, Function, Arity) ->
    [{Module, F, A} || {F, A} <- Module:module_info(functions),
                       Function =:= '_' orelse F =:= Function, Arity =:= '_' orelse A =:= Arity].

-spec has_sessions() -> boolean().
has_sessions() ->
    list_to_integer(erlang:system_info(otp_release)) >= 27 andalso code:ensure_loaded(trace) =:= {module, trace}.

-spec traceable() -> [pid() | port() | atom()].
traceable() -> [new_processes, new_ports | processes() ++ erlang:ports()].

-spec check_unused(job()) -> true.
check_unused(#{functions := Functions}) ->
    Traced = [What || What <- traceable(), {tracer, Tracer} <- [erlang:trace_info(What, tracer)], Tracer =/= []],
    Patterns = [MFA || {_, {M, F, A}} <- Functions, MFA <- matching(M, F, A),
                       erlang:trace_info(MFA, all) =/= {all, false}],
    Traced ++ Patterns =:= [] orelse throw({refused, {in_use, io_lib:format("~w", [hd(Traced ++ Patterns)])}}).

%%% The guard

-spec guard(job(), [pid() | new_processes]) -> term().
guard(#{helper := Helper, seconds := Seconds} = Job, Targets) ->
    monitor(process, Helper),
    Unfreed = atomics:new(1, []),
    Courier = spawn_hidden(fun() -> receive {tracer, From} -> carry(monitor(process, From), Helper) end end),
    State = Job#{courier => Courier, unfreed => Unfreed, seen => 0, second => 0, in_second => 0, weigh_at => 0},
    Tracer = spawn_hidden(fun() -> forward(State, ?CREDIT, 0, [], 0) end),
    Courier ! {tracer, Tracer},
    Lookouts = start_lookouts(Tracer),
    erlang:send(Helper, {events, Tracer, 0, names(Targets), 0}, [noconnect]),
    Session = case has_sessions() of
                  true -> {session, apply(trace, session_create, [erltrace, Tracer, []])};
                  false -> legacy
              end,
    End = try
              start(Session, Tracer, State, Targets),
              Seconds =:= infinity orelse
                  erlang:send_after(min(1000 * Seconds, 16#FFFFFFFF), self(), {finish, {seconds, Seconds}}),
              await_end(State#{tracer => Tracer, lookouts => Lookouts})
          after
              stop(Session, Tracer, Lookouts, Job),
              lists:foreach(fun(Lookout) -> exit(Lookout, kill) end, Lookouts)
          end,
    erlang:send(Helper, {stopped, wind_down(End, Tracer, Courier)}, [noconnect]).

-spec spawn_hidden(fun(() -> term())) -> pid().
spawn_hidden(Fun) ->
    spawn_opt(fun() -> process_flag(sensitive, true), Fun() end,
              [link, {priority, max}, {message_queue_data, off_heap}, {fullsweep_after, 0}]).

-spec await_end(job()) -> ending().
await_end(#{helper := Helper, tracer := Tracer, courier := Courier} = Job) ->
    receive
        {'EXIT', Tracer, Reason} -> {tracer_exited, Reason};
        {'EXIT', Courier, Reason} when Reason =/= normal -> {abandon, {crash, Reason}};
        {'DOWN', _, _, Helper, _} -> {abandon, {crash, noconnection}};
        {finish, Why} -> {finish, Why}
    after ?ROUND_MS ->
        write_off_freed(maps:get(unfreed, Job)),
        %% A process stands still while the scheduler that it is bound to is offline, as the tracer's may be.
        case maps:get(lookouts, Job) =/= [] andalso erlang:system_info(schedulers_online) =:= 1 of
            true -> {abandon, {schedulers, 1}};
            false -> await_end(Job)
        end
    end.

%% An event's memory belongs to the scheduler that made it, which takes it back only between two turns.
%% So a long turn piles up events even if the tracer keeps pace. The tracer adds each event to Unfreed, and
%% we subtract it once every scheduler has been between turns. Asking wakes them all, so small sums wait.
-spec write_off_freed(atomics:atomics_ref()) -> ok.
write_off_freed(Unfreed) ->
    case atomics:get(Unfreed, 1) of
        Bytes when Bytes > ?MOST_BACKLOG div 32 -> await_schedulers(), atomics:sub(Unfreed, 1, Bytes);
        _ -> ok
    end.

%% Returns when each scheduler has ended its present turn, and delivered the events made in it.
-spec await_schedulers() -> ok.
await_schedulers() ->
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> ok end.

%% Waits until the last events are on their way, if they still can be sent. Returns why tracing stopped.
-spec wind_down(ending(), pid(), pid()) -> reason().
wind_down({finish, Why}, Tracer, Courier) ->
    await_schedulers(),
    Tracer ! {finish, Why},
    receive {'EXIT', Tracer, Reason} -> wind_down({tracer_exited, Reason}, Tracer, Courier) end;
wind_down({tracer_exited, Reason}, _, Courier) ->
    receive {'EXIT', Courier, _} -> ok end,
    case Reason of {stopped, Why} -> Why; _ -> {crash, Reason} end;
wind_down({abandon, Why}, Tracer, Courier) ->
    exit(Tracer, kill),
    exit(Courier, kill),
    Why.

%% No event would tell the names that were registered before.
-spec names([pid() | new_processes]) -> [binary()].
names(Targets) ->
    [term_to_binary({name, Pid, Name, erlang:timestamp()})
     || Pid <- Targets, is_pid(Pid), {registered_name, Name} <- [process_info(Pid, registered_name)]].

-spec start(session(), pid(), job(), [pid() | new_processes]) -> ok.
start(Session, Tracer, #{flags := Flags, functions := Functions, returns := Returns, unfreed := Unfreed}, Targets) ->
    MatchSpec = [{'_', [], [{exception_trace} || Returns]}],
    lists:foreach(fun({_, Pattern}) -> trace_function(Session, Pattern, MatchSpec) end, Functions),
    lists:foreach(fun(Target) ->
                      trace_process(Session, Tracer, Target, true, [timestamp | Flags]),
                      write_off_freed(Unfreed)
                  end, Targets).

%% Our own processes are not asked about their flags, since one whose scheduler is offline would not answer.
-spec stop(session(), pid(), [pid()], job()) -> term().
stop({session, Session}, _, _, _) ->
    apply(trace, session_destroy, [Session]);
stop(legacy, Tracer, Lookouts, #{functions := Functions}) ->
    lists:foreach(fun({_, Pattern}) -> trace_function(legacy, Pattern, false) end, Functions),
    [trace_process(legacy, Tracer, What, false, [all])
     || What <- traceable() -- [Tracer | Lookouts], erlang:trace_info(What, tracer) =:= {tracer, Tracer}].

-spec trace_function(session(), {module(), atom(), arity() | '_'}, term()) -> term().
trace_function({session, Session}, Pattern, MatchSpec) ->
    apply(trace, function, [Session, Pattern, MatchSpec, [local]]);
trace_function(legacy, Pattern, MatchSpec) ->
    erlang:trace_pattern(Pattern, MatchSpec, [local]).

%% The process may have exited meanwhile.
-spec trace_process(session(), pid(), pid() | port() | atom(), boolean(), [atom()]) -> term().
trace_process(Session, Tracer, Target, On, Flags) ->
    try
        case Session of
            {session, Own} when Target =:= new_processes -> apply(trace, process, [Own, new, On, Flags]);
            {session, Own} -> apply(trace, process, [Own, Target, On, Flags]);
            legacy -> erlang:trace(Target, On, [{tracer, Tracer} || On] ++ Flags)
        end
    catch
        error:badarg -> 0
    end.

%%% The lookouts
%%
%% The VM charges a process nothing for the copy that each event makes, so one turn on a scheduler can
%% copy gigabytes. A tracer that is queued on the same scheduler waits for the end of that turn, whatever its
%% priority. So it has to run on another, which takes one of two things:
%%
%% - A scheduler that runs out of work takes over processes that are queued elsewhere, but not while it sleeps.
%%   A lookout on each of the first two schedulers keeps waking them.
%% - A quiet node moves all its work to the first scheduler, and the others then take over nothing. The second
%%   lookout notices that, and has the tracer bind itself to the second scheduler meanwhile.
%%
%% The process flag `scheduler` binds a process, and 0 frees it. OTP does not document that flag, so we do
%% without if it is refused.

-spec start_lookouts(pid()) -> [pid()].
start_lookouts(Tracer) ->
    case erlang:system_info(schedulers_online) of
        1 -> [];
        _ -> [spawn_hidden(fun watch_first/0), spawn_hidden(fun() -> watch_second(Tracer, 0) end)]
    end.

-spec watch_first() -> no_return().
watch_first() ->
    doze_on(1),
    watch_first().

%% A free process that yields on a scheduler that is out of use is moved away from it.
-spec watch_second(pid(), 0 | 2) -> no_return().
watch_second(Tracer, Before) ->
    doze_on(2),
    bind(0),
    erlang:yield(),
    Binding = case erlang:system_info(scheduler_id) of 2 -> 0; _ -> 2 end,
    Binding =:= Before orelse (Tracer ! {bind, Binding}),
    watch_second(Tracer, Binding).

-spec doze_on(1..2) -> ok.
doze_on(Scheduler) ->
    bind(Scheduler),
    receive after ?ROUND_MS -> ok end.

-dialyzer({nowarn_function, bind/1}).
-spec bind(0..2) -> term().
bind(Scheduler) ->
    try process_flag(scheduler, Scheduler) catch error:badarg -> ok end.

%%% The courier

%% A send to another node waits while the connection is busy. The tracer's credit bounds this mailbox.
-spec carry(reference(), pid()) -> ok.
carry(TracerMonitor, Helper) ->
    receive
        {'DOWN', TracerMonitor, _, _, _} ->
            ok;
        Events ->
            erlang:send(Helper, Events, [noconnect]),
            carry(TracerMonitor, Helper)
    end.

%%% The tracer
%%
%% At a limit it exits, which ends tracing at once and frees its mailbox. Clearing a process's flags would
%% have to wait until that process leaves its scheduler.

%% Dropped counts the events lost before Batch, which is newest first and takes Size bytes.
%% Credit is spent a batch at a time, so there is no batch while there is no credit.
-spec forward(tracer(), integer(), non_neg_integer(), [binary()], non_neg_integer()) -> no_return().
forward(#{seen := Count, count := Count} = State, _, Dropped, Batch, Size) ->
    send(State, Dropped, Batch, Size),
    exit({stopped, {count, Count}});
forward(State, Credit, Dropped, Batch, Size) when Size >= ?BATCH ->
    flush(State, Credit, Dropped, Batch, Size);
forward(State, Credit, Dropped, Batch, Size) ->
    Patience = if Batch =/= []; Dropped > 0, Credit > 0 -> 10; true -> infinity end,
    receive
        {credit, More} ->
            forward(State, Credit + More, Dropped, Batch, Size);
        {bind, Scheduler} ->
            bind(Scheduler),
            forward(State, Credit, Dropped, Batch, Size);
        {finish, Why} ->
            send(State, Dropped, Batch, Size),
            exit({stopped, Why});
        Event ->
            case admit(State, Event) of
                {stop, Why} ->
                    send(State, Dropped, Batch, Size),
                    give_up(State, Why);
                Next when Credit =< 0 ->
                    forward(Next, Credit, Dropped + 1, [], 0);
                Next ->
                    Whole = erlang:external_size(Event),
                    Encoded = encode(Event, Whole),
                    %% An idle process collects no garbage, so it would hold on to a large event.
                    Whole >= ?BATCH andalso garbage_collect(),
                    forward(Next, Credit, Dropped, [Encoded | Batch], Size + byte_size(Encoded))
            end
    after Patience ->
        flush(State, Credit, Dropped, Batch, Size)
    end.

%% Encoding copies a shared binary once for each mention, so a small message can become huge.
-spec encode(tuple(), pos_integer()) -> binary().
encode(Event, Size) ->
    case Size > ?LARGEST of
        true -> term_to_binary(list_to_tuple([abridge(Element) || Element <- tuple_to_list(Event)]));
        false -> term_to_binary(Event)
    end.

-spec abridge(term()) -> term().
abridge({Module, Function, Arguments}) when is_atom(Module), is_atom(Function), length(Arguments) < 256 ->
    {Module, Function, [abridge(Argument, ?LARGEST div 256) || Argument <- Arguments]};
abridge(Term) ->
    abridge(Term, ?LARGEST div 2).

-spec abridge(term(), pos_integer()) -> term().
abridge(Term, Most) ->
    case erlang:external_size(Term) of
        Size when Size > Most -> {'$erltrace_too_large', Size};
        _ -> Term
    end.

-spec flush(tracer(), integer(), non_neg_integer(), [binary()], non_neg_integer()) -> no_return().
flush(State, Credit, Dropped, Batch, Size) ->
    send(State, Dropped, Batch, Size),
    forward(State, Credit - Size, 0, [], 0).

-spec send(tracer(), non_neg_integer(), [binary()], non_neg_integer()) -> term().
send(#{courier := Courier}, Dropped, Batch, Size) ->
    Courier ! {events, self(), Dropped, lists:reverse(Batch), Size}.

%% Reports the event in hand and those that wait as lost, except those past the event limit.
-spec give_up(tracer(), reason()) -> no_return().
give_up(#{seen := Seen, count := Count} = State, Why) ->
    receive
        {Control, _} when Control =:= credit; Control =:= bind; Control =:= finish -> give_up(State, Why)
    after 0 ->
        {message_queue_len, Waiting} = process_info(self(), message_queue_len),
        send(State, min(Seen + 1 + Waiting, Count) - Seen, [], 0),
        exit({stopped, Why})
    end.

-spec admit(tracer(), tuple()) -> tracer() | {stop, reason()}.
admit(#{seen := Seen, second := Before, in_second := Recent, rate := Rate, weigh_at := WeighAt} = State, Event) ->
    {Mega, Seconds, _} = element(tuple_size(Event), Event),
    Second = max(Before, Mega * 1000000 + Seconds),
    InSecond = if Second =:= Before -> Recent + 1; true -> 1 end,
    Next = State#{seen := Seen + 1, second := Second, in_second := InSecond},
    %% One event by itself is no backlog, however large it is.
    Bytes = min(erts_debug:flat_size(Event) * erlang:system_info(wordsize), ?MOST_BACKLOG div 2),
    Unfreed = atomics:add_get(map_get(unfreed, State), 1, Bytes),
    if
        InSecond > Rate -> {stop, {rate, Rate}};
        Seen >= WeighAt; Bytes >= ?BATCH -> weigh_backlog(Next, Unfreed);
        true -> Next
    end.

%% Events wait in our mailbox if the node makes them faster than we can even discard them. Their size is
%% our memory less our heap. The VM visits each to add that up, so a long queue is weighed less often.
-spec weigh_backlog(tracer(), integer()) -> tracer() | {stop, reason()}.
weigh_backlog(#{seen := Seen} = State, Unfreed) ->
    [{_, Waiting}, {_, Memory}, {_, HeapWords}] = process_info(self(), [message_queue_len, memory, total_heap_size]),
    case Unfreed + Memory - HeapWords * erlang:system_info(wordsize) of
        Backlog when Backlog > ?MOST_BACKLOG -> {stop, {backlog, Backlog div 1048576}};
        _ -> State#{weigh_at := Seen + max(?WEIGH_EVERY, Waiting div 4)}
    end.
