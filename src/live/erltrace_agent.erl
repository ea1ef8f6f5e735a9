%% SPDX-License-Identifier: GPL-2.0-or-later
%% Runs on the traced node. A guard starts tracing and undoes it whatever happens;
%% a tracer passes events on, and never waits for the reader.
%% It may be compiled by another release than the node's, so it keeps to OTP 23 and to plain instructions:
%% no bit syntax or records.
-module(erltrace_agent).
-export([run/1]).

%% Bytes under way to the helper: less than would make the connection busy.
-define(CREDIT, 786432).
-define(BATCH, 65536).
-define(LARGEST, 4194304).
-define(CHECK_EVERY, 32).
-define(MOST_WAITING_BYTES, 33554432).

-type session() :: {session, term()} | legacy.
-type job() :: #{atom() => term()}.
-type tracer() :: #{atom() => term()}.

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
find(all, Helper) -> [new_processes | processes() -- [self() | carriers(node(Helper))]];
find(new, _) -> [new_processes];
find({Kind, Typed, Key}, _) ->
    Pid = try case Kind of name -> whereis(Key); pid -> list_to_pid(Key) end catch error:badarg -> undefined end,
    is_pid(Pid) andalso is_process_alive(Pid) orelse throw({refused, {no_process, Typed}}),
    [Pid].

%% The processes that carry our own connection: its owner, and with TLS a few more.
-spec carriers(node()) -> [pid() | port()].
carriers(Node) ->
    {_, Controller} = lists:keyfind(Node, 1, erlang:system_info(dist_ctrl)),
    {links, Links} = case is_port(Controller) of
                         true -> erlang:port_info(Controller, links);
                         false -> process_info(Controller, links)
                     end,
    [Controller | Links].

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
    Monitor = monitor(process, Helper),
    State = Job#{guard => self(), seen => 0, second => 0, in_second => 0},
    Tracer = spawn_opt(fun() -> process_flag(sensitive, true), forward(State, ?CREDIT, 0, [], 0) end,
                       [link, {priority, max}, {message_queue_data, off_heap}]),
    erlang:send(Helper, {events, Tracer, 0, names(Targets), 0}, [noconnect]),
    Session = case has_sessions() of
                  true -> {session, apply(trace, session_create, [erltrace, Tracer, []])};
                  false -> legacy
              end,
    Why = try
              start(Session, Tracer, Job, Targets),
              receive
                  {limit, Limit} -> Limit;
                  {'EXIT', Tracer, Reason} -> {crash, Reason};
                  {'DOWN', Monitor, _, _, _} -> {crash, noconnection}
              after min(1000 * Seconds, 16#FFFFFFFF) -> {seconds, Seconds}
              end
          after
              stop(Session, Tracer, Job)
          end,
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> Tracer ! finish end,
    Finished = monitor(process, Tracer),
    receive {'DOWN', Finished, _, _, _} -> erlang:send(Helper, {stopped, Why}, [noconnect]) end.

%% No event would tell the names that were registered before.
-spec names([pid() | new_processes]) -> [binary()].
names(Targets) ->
    [term_to_binary({name, Pid, Name, erlang:timestamp()})
     || Pid <- Targets, is_pid(Pid), {registered_name, Name} <- [process_info(Pid, registered_name)]].

-spec start(session(), pid(), job(), [pid() | new_processes]) -> ok.
start(Session, Tracer, #{flags := Flags, functions := Functions, returns := Returns}, Targets) ->
    MatchSpec = [{'_', [], [{exception_trace} || Returns]}],
    lists:foreach(fun({_, Pattern}) -> trace_function(Session, Pattern, MatchSpec) end, Functions),
    lists:foreach(fun(Target) -> trace_process(Session, Tracer, Target, true, [timestamp | Flags]) end, Targets).

-spec stop(session(), pid(), job()) -> term().
stop({session, Session}, _, _) ->
    apply(trace, session_destroy, [Session]);
stop(legacy, Tracer, #{functions := Functions}) ->
    lists:foreach(fun({_, Pattern}) -> trace_function(legacy, Pattern, false) end, Functions),
    [trace_process(legacy, Tracer, What, false, [all])
     || What <- traceable(), erlang:trace_info(What, tracer) =:= {tracer, Tracer}].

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

%%% The tracer

%% Dropped counts the events lost before Batch, which is newest first and takes Size bytes.
-spec forward(tracer(), integer(), non_neg_integer(), [binary()], non_neg_integer()) -> ok.
forward(State, Credit, Dropped, Batch, Size) when Size >= ?BATCH ->
    flush(State, Credit, Dropped, Batch, Size);
forward(State, Credit, Dropped, Batch, Size) ->
    Patience = if Batch =/= []; Dropped > 0, Credit > 0 -> 10; true -> infinity end,
    receive
        {credit, More} ->
            forward(State, Credit + More, Dropped, Batch, Size);
        finish ->
            send(State, Dropped, Batch, Size, []),
            ok;
        Event ->
            case admit(State, Event) of
                {false, Next} ->
                    forward(Next, Credit, Dropped, Batch, Size);
                {true, Next} when Credit > 0, not is_map_key(halted, Next) ->
                    Encoded = encode(Event),
                    forward(Next, Credit, Dropped, [Encoded | Batch], Size + byte_size(Encoded));
                {true, Next} when Batch =:= [] ->
                    forward(Next, Credit, Dropped + 1, [], 0);
                {true, Next} ->
                    forward(Next, Credit - Size, send(Next, Dropped, Batch, Size, []) + 1, [], 0)
            end
    after Patience ->
        flush(State, Credit, Dropped, Batch, Size)
    end.

%% Encoding copies a shared binary once for each mention, so a small message can become huge.
-spec encode(tuple()) -> binary().
encode(Event) ->
    case erlang:external_size(Event) > ?LARGEST of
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

-spec flush(tracer(), integer(), non_neg_integer(), [binary()], non_neg_integer()) -> ok.
flush(State, Credit, Dropped, Batch, Size) ->
    case send(State, Dropped, Batch, Size, [nosuspend]) of
        0 -> forward(State, Credit - Size, 0, [], 0);
        Lost -> forward(State, Credit, Lost, [], 0)
    end.

%% Returns how many events are still to be reported as lost.
-spec send(tracer(), non_neg_integer(), [binary()], non_neg_integer(), [nosuspend]) -> non_neg_integer().
send(#{helper := Helper}, Dropped, Batch, Size, Options) ->
    case erlang:send(Helper, {events, self(), Dropped, lists:reverse(Batch), Size}, [noconnect | Options]) of
        ok -> 0;
        _ -> Dropped + length(Batch)
    end.

%% Whether the event counts: those past the event limit are neither sent nor reported as lost.
-spec admit(tracer(), tuple()) -> {boolean(), tracer()}.
admit(#{seen := Count, count := Count} = State, _) ->
    {false, State};
admit(#{seen := Seen, count := Count, second := Before, in_second := Recent, rate := Rate} = State, Event) ->
    {Mega, Seconds, _} = element(tuple_size(Event), Event),
    Second = max(Before, Mega * 1000000 + Seconds),
    InSecond = if Second =:= Before -> Recent + 1; true -> 1 end,
    Next = State#{seen := Seen + 1, second := Second, in_second := InSecond},
    if
        is_map_key(halted, State) -> {true, Next};
        Seen + 1 =:= Count -> {true, report(Next, {count, Count})};
        InSecond > Rate -> {true, report(Next#{halted => true}, {rate, Rate})};
        Seen rem ?CHECK_EVERY =:= 0 -> {true, check_backlog(Next, Event)};
        true -> {true, Next}
    end.

%% Events wait in our mailbox if the node makes them faster than we can even discard them.
-spec check_backlog(tracer(), tuple()) -> tracer().
check_backlog(State, Event) ->
    {message_queue_len, Waiting} = process_info(self(), message_queue_len),
    %% On the heap a string takes 16 bytes a character, and a large binary next to nothing.
    case Waiting > 0 andalso
         Waiting * (8 * erts_debug:flat_size(Event) + erlang:external_size(Event)) > ?MOST_WAITING_BYTES of
        true -> report(State#{halted => true}, {backlog, Waiting});
        false -> State
    end.

-spec report(tracer(), {atom(), integer()}) -> tracer().
report(#{guard := Guard} = State, Limit) ->
    Guard ! {limit, Limit},
    State.
