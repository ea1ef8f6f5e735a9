%% SPDX-License-Identifier: GPL-2.0-or-later
%% Gets evidence out of OTP's internals. A hook is a pattern on a function that the evidence passes through. Its call
%% event carries {erltrace, Arguments | none, Kind, Part...}, of which live/stream/hooks.c makes the records.
-module(erltrace_agent_hooks).
-export([candidates/2, verify/3, in_effect/2, flags/2, is_rare/1, in_pause/1, match_spec/3]).
-export_type([hook/0, clause/0]).

%% Where a behaviour handles a message that it has taken: the function, the argument, and the form that it has there.
%% The release's number decides nothing. We use the first row that proves to work.
-define(TOOK, [{{gen_server, decode_msg, 9}, 1, message},           % up to OTP 27
               {{gen_server, decode_msg, 6}, 6, timed_message},
               {{gen_statem, loop_receive_result, 4}, 4, event},    % up to OTP 25
               {{gen_statem, loop_receive_result, 4}, 4, message},  % up to OTP 27
               {{gen_statem, loop_msg, 4}, 4, message},
               {{gen_server2, process_msg, 2}, 1, message},         % RabbitMQ's, as it leaves the priority queue
               {{p1_server, decode_msg, 11}, 1, message}]).         % ejabberd's
%% Where the same function has the server's callback module: the argument, and how to get it from that as '$3'.
%% Only the releases on which it is not safe to read dictionaries need this.
-define(MODULES, [{gen_server, 5, '$3'},                            % up to OTP 25
                  {gen_server, 5, {element, 2, '$3'}},
                  {gen_statem, 1, {hd, {element, 5, '$3'}}},
                  {gen_server2, 2, {element, 5, '$3'}},
                  {p1_server, 5, '$3'}]).
%% These run in the process that logs, after the check of the level. The primary filters may then rewrite the event, and
%% the last function is called unless they stop it.
-define(LOG, [{logger_backend, log_allowed, 3}, {logger_backend, log_allowed, 2}]).
-define(LOG_PASSED, {logger_backend, call_handlers, 3}).

%% The head of a match specification, perhaps its guards, and the kind and the parts of the evidence to build.
%% A call that matches a clause without those gives no evidence.
-type clause() :: {Head :: term(), [term()]} | {Head :: term(), Guards :: [tuple()], [term()]}.
-type evidence() :: took | postponed | signals | tables | log | sockets | telemetry | state.
-type hook() :: #{evidence := evidence(), function := mfa(), clauses := [clause()], actions => [tuple()],
                  place => erltrace_agent_state_hooks:place(),
                  pausing => Guard :: tuple()}. % a pause leaves out only the calls that pass this

%% The hooks for these events whose functions the node has, the best first. This loads their modules.
-spec candidates([atom()], WithModules :: boolean()) -> [hook()].
candidates(Events, WithModules) ->
    All = [with_module(took_hook(Row), At, Expression)
           || WithModules, {{Behaviour, _, _}, _, _} = Row <- ?TOOK, {Of, At, Expression} <- ?MODULES, Of =:= Behaviour]
        ++ lists:map(fun took_hook/1, ?TOOK)
        ++ [#{evidence => postponed, function => {gen_statem, loop, 3}, clauses => postponed_clauses()}]
        ++ [signal_hook(Name, Options) || Name <- [exit, exit_signal], Options <- [[], ['_']]]
        ++ [#{evidence => signals, function => {erts_internal, purge_module, 2},
              clauses => [{['$1', Step], [purge, '$1']} || Step <- [prepare, prepare_on_load]]}]
        ++ erltrace_agent_state_hooks:candidates()
        ++ table_hooks()
        ++ [on_argument(log, MFA, 1, log_clauses()) || MFA <- ?LOG]
        ++ [on_argument(log, ?LOG_PASSED, 1, [{'_', [log]}])]
        ++ [#{evidence => log, function => {gen_event, notify, 2}, clauses => alarm_clauses()}]
        ++ [#{evidence => sockets, function => MFA, clauses => Clauses}
            || {MFA, Clauses} <- erltrace_agent_sockets:hooks()],
    [Hook || #{evidence := Evidence, function := {Module, _, _} = MFA} = Hook <- All, is_asked(Evidence, Events),
             load(Module), erltrace_agent_functions:matching(MFA) =/= []]
        ++ telemetry_hooks(Events).

%% This library may also be loaded later, so its hook stays without it.
-spec telemetry_hooks([atom()]) -> [hook()].
telemetry_hooks(Events) ->
    lists:member(telemetry, Events) andalso load(telemetry),
    [erltrace_agent_telemetry:hook() || lists:member(telemetry, Events)].

%% Whether one of the words of --events asks for this evidence.
-spec is_asked(evidence(), [atom()]) -> boolean().
is_asked(postponed, Events) -> lists:member(took, Events);
is_asked(signals, Events) -> [sender, procs] -- Events =:= [];
is_asked(tables, Events) -> [vitals, procs] -- Events =:= [];
is_asked(Word, Events) -> lists:member(Word, Events).

%% Debian puts p1_server on the path of every node, also of those that will never use it.
-spec load(module()) -> boolean().
load(p1_server) -> erlang:module_loaded(p1_server);
load(Module) -> code:ensure_loaded(Module) =:= {module, Module}.

-spec on_argument(evidence(), mfa(), pos_integer(), [clause()]) -> hook().
on_argument(Evidence, {_, _, Arity} = MFA, Position, Clauses) ->
    Head = fun(Pattern) -> [if N =:= Position -> Pattern; true -> '_' end || N <- lists:seq(1, Arity)] end,
    #{evidence => Evidence, function => MFA, clauses => [{Head(Pattern), Built} || {Pattern, Built} <- Clauses]}.

%% For the action {timeout, Time, Message}, a gen_server keeps [Timer | Message] and receives only a wrapper.
-dialyzer({no_improper_lists, took_hook/1}).
-spec took_hook({mfa(), pos_integer(), message | timed_message | event}) -> hook().
took_hook({MFA, Position, timed_message}) ->
    #{clauses := Clauses} = Hook = took_hook({MFA, Position, message}),
    Head = ['_', '_', '_', '_', ['$2' | '$1'], {timeout, '$2', '$4'}],
    Hook#{clauses := [{Head, [took_wrapped, '$1', {{timeout, '$2', '$4'}}]} | Clauses]};
took_hook({MFA, Position, Form}) ->
    on_argument(took, MFA, Position, took_clauses(Form)).

%% The module becomes the last part of the evidence.
-spec with_module(hook(), pos_integer(), term()) -> hook().
with_module(#{clauses := Clauses} = Hook, Position, Expression) ->
    Hook#{clauses := [{tuple_to_list(setelement(Position, list_to_tuple(Head), '$3')), Built ++ [Expression]}
                      || {Head, Built} <- Clauses]}.

%% From a gen_statem's event we rebuild the message. That of one of its own timers is gone, so the event stays.
-spec took_clauses(message | event) -> [clause()].
took_clauses(message) ->
    [{'$1', [took, '$1']}];
took_clauses(event) ->
    [{{{call, '$1'}, '$2'}, [took, {{{const, '$gen_call'}, '$1', '$2'}}]},
     {{cast, '$1'}, [took, {{{const, '$gen_cast'}, '$1'}}]},
     {{info, '$1'}, [took, '$1']}
     | took_clauses(message)].

%% A gen_statem is about to wait. Its last argument is {state, {State, Data}, Postponed, ...}.
-spec postponed_clauses() -> [clause()].
postponed_clauses() ->
    State = {element, 1, {element, 2, '$1'}},
    [{['_', '_', '$1'], [{'=/=', {element, 3, '$1'}, []}, {is_atom, Name}], [postponed, Name]}
     || Name <- [State, {element, 1, State}, {const, '$erltrace_left_out'}]].

%% The reason `normal` ends no other process.
-spec signal_hook(exit | exit_signal, Options :: ['_']) -> hook().
signal_hook(Name, Options) ->
    Head = ['$1', '$2' | Options],
    #{evidence => signals, function => {erlang, Name, length(Head)},
      clauses => [{Head, [{'=/=', '$2', normal}], [signal, '$1', '$2', caller()]}]}.

%% Only the result of ets:new/2 shows that it has worked, and which table it has made.
-spec table_hooks() -> [hook()].
table_hooks() ->
    [(on_argument(tables, {ets, new, 2}, 1, [{'_', [table_new]}]))#{actions => [{return_trace}]},
     on_argument(tables, {ets, delete, 1}, 1, [{'$1', [table_delete, '$1', caller()]}]),
     on_argument(tables, {ets, rename, 2}, 1, [{'$1', [table_rename, '$1', caller()]}])].

-spec caller() -> {caller | caller_line}.
caller() ->
    case list_to_integer(erlang:system_info(otp_release)) >= 25 of
        true -> {caller_line};
        false -> {caller}
    end.

%% A server's state may be huge or secret, so a crash report loses it here. The first clause that matches counts.
-dialyzer({no_improper_lists, log_clauses/0}).
-spec log_clauses() -> [clause()].
log_clauses() ->
    Servers = [#{name => '$3', reason => '$4', last_message => '$5'}, % gen_server, gen_event
               #{name => '$3', reason => '$4'}],                      % gen_statem
    %% After error_info, proc_lib lists the mailbox and the dictionary. Newer releases have a label before it.
    Crashes = [['$3', '$4', '$5'], ['$3', '$4', '$5', '$6']],
    Messages = [{{report, Kept#{label => {'$2', terminate}, state => '_'}},
                 {{report, Kept#{label => {{'$2', terminate}}, state => {const, '$erltrace_left_out'}}}}}
                || Kept <- Servers]
        ++ [{{report, #{label => {proc_lib, crash}, report => [Before ++ [{error_info, '$2'} | '_'] | '_']}},
             {{report, #{label => {{proc_lib, crash}}, report => [Before ++ [{{error_info, '$2'}}], []]}}}}
            || Before <- Crashes]
        ++ [{'$2', '$2'}],
    [{#{level => '$1', msg => Pattern}, [log, '$1', Kept]} || {Pattern, Kept} <- Messages].

%% An alarm is a message, so it would not show in a pause.
-spec alarm_clauses() -> [clause()].
alarm_clauses() ->
    [{['$1', {Word, '$2'}], [alarm, {{notify, {{Word, '$2'}}}}, '$1']} || Word <- [set_alarm, clear_alarm]].

%% Whether the hook stays in a pause, at least for some calls.
-spec is_rare(hook()) -> boolean().
is_rare(#{evidence := Evidence} = Hook) ->
    Evidence =:= log orelse Evidence =:= signals orelse is_map_key(pausing, Hook).

%% What a pause leaves of a rare hook. The calls that it leaves out get no further than the first clause.
-spec in_pause(hook()) -> hook().
in_pause(#{pausing := Guard, clauses := Clauses} = Hook) -> Hook#{clauses := [{'_', [Guard], []} | Clauses]};
in_pause(Hook) -> Hook.

%% With '$_' the event has the function's arguments too.
-spec match_spec(hook(), '$_' | none, Actions :: [tuple()]) -> erltrace_agent_session:match_spec().
match_spec(#{clauses := Clauses} = Hook, Arguments, Actions) ->
    AllActions = Actions ++ maps:get(actions, Hook, []),
    [{Head, Guards, [{message, message(Arguments, Built)} | AllActions]}
     || {Head, Guards, Built} <- lists:map(fun with_guards/1, Clauses)].

-spec message('$_' | none, [term()]) -> {tuple()} | false.
message(none, []) -> false;
message(Arguments, Built) -> {list_to_tuple([erltrace, Arguments | Built])}.

-spec with_guards(clause()) -> clause().
with_guards({Head, Built}) -> {Head, [], Built};
with_guards(Clause) -> Clause.

%% Returns the hooks that work, and a notice for each that is missing. The session's tracer is the caller.
-spec verify(erltrace_agent_session:session(), [hook()], [atom()]) -> {[hook()], [string()]}.
verify(Session, Candidates, Events) ->
    Doubted = [{took, gen_server}, {took, gen_statem}, {took, gen_server2}, {took, p1_server}, {postponed, gen_statem},
               {state, gen_server}, {state, gen_statem}, {log, logger_backend}],
    Purpose = fun(#{evidence := Evidence, function := {Module, _, _}}) -> {Evidence, Module} end,
    Results = [{Evidence, Module, choose(Session, [Hook || Hook <- Candidates, Purpose(Hook) =:= {Evidence, Module}])}
               || {Evidence, Module} <- Doubted, is_asked(Evidence, Events), erlang:module_loaded(Module)],
    {[Hook || {_, _, Chosen} <- Results, Hook <- Chosen]
         ++ [Hook || Hook <- Candidates, not lists:member(Purpose(Hook), Doubted)],
     [lists:concat(["Recording without \"", Evidence, "\" from ", Module, ", whose internals on this node are unknown"])
      || {Evidence, Module, []} <- Results]}.

%% The log needs both of its hooks. They are not tried out, since that would write to the node's log.
-spec choose(erltrace_agent_session:session(), [hook()]) -> [hook()].
choose(_, [#{evidence := log} | _] = Hooks) ->
    [Hook || length(Hooks) =:= 2, Hook <- Hooks];
choose(Session, [#{evidence := state} | _] = Hooks) ->
    Working = [Hook || Hook <- Hooks, works(Session, Hook)],
    [Hook || erltrace_agent_state_hooks:suffice(Working), Hook <- Working];
choose(Session, Hooks) ->
    [Hook || {value, Hook} <- [lists:search(fun(Each) -> works(Session, Each) end, Hooks)]].

-spec works(erltrace_agent_session:session(), hook()) -> boolean().
works(Session, #{evidence := Evidence, function := {Behaviour, _, _} = MFA} = Hook) ->
    erltrace_agent_session:set_pattern(Session, MFA, match_spec(Hook, none, [])),
    {Server, Sent, Events} = erltrace_agent_scratch:exercise(Behaviour, Evidence =:= state, Session),
    erltrace_agent_session:set_pattern(Session, MFA, false),
    Found = [Parts || {trace_ts, _, call, _, Built, _} <- Events,
                      [erltrace, none, Kind | Parts] <- [tuple_to_list(Built)], Kind =:= Evidence],
    case Evidence of
        took -> Found =:= [[Message] || Message <- Sent] orelse Found =:= [[Message, ?MODULE] || Message <- Sent];
        postponed -> Found =:= [[state]];
        state -> erltrace_agent_state_hooks:is_proved(Found, Server)
    end.

%% The words of --events that hold, given the hooks that were found.
-spec in_effect([atom()], [hook()]) -> [atom()].
in_effect(Events, Hooks) ->
    Missing = [took, log, state] -- [Evidence || #{evidence := Evidence, function := {Module, _, _}} <- Hooks,
                                                 Module =/= gen_event],
    Events -- (Missing ++ [sender || Events -- ['receive', procs] =:= Events]).

%% The flags that our patterns need beside these.
-spec flags([atom()], [hook()]) -> [atom()].
flags(Flags, Hooks) ->
    case Hooks =/= [] orelse lists:member(call, Flags) of
        true -> [call, arity];
        false -> []
    end.
