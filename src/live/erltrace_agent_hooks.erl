%% SPDX-License-Identifier: GPL-2.0-or-later
%% Gets evidence out of OTP's internals. A hook is a pattern on a function that the evidence passes through.
%%
%% With hooks, processes are traced with the flag `arity`, so that a call copies only what its match specification
%% names, and never a server's state. The user's functions then have to name their arguments. Each of our call events
%% thus carries {erltrace, Evidence | none, Arguments | none}, and unpack/2 makes the records of that.
-module(erltrace_agent_hooks).
-export([candidates/1, verify/3, in_effect/2, flags/1, match_specs/3, wanted/2, unpack/2]).
-export_type([hook/0, wanted/0]).

%% Where a behaviour handles a message that it has taken: the function, the argument, and the form that it has there.
%% The release's number decides nothing. We use the first row that proves to work.
-define(TOOK, [{{gen_server, decode_msg, 9}, 1, message},           % up to OTP 27
               {{gen_server, decode_msg, 6}, 6, message},
               {{gen_statem, loop_receive_result, 4}, 4, event},    % up to OTP 25
               {{gen_statem, loop_receive_result, 4}, 4, message},  % up to OTP 27
               {{gen_statem, loop_msg, 4}, 4, message},
               {{gen_server2, process_msg, 2}, 1, message}]).       % RabbitMQ's, as it leaves the priority queue
%% These run in the process that logs, after the check of the level.
-define(LOG, [{logger_backend, log_allowed, 3}, {logger_backend, log_allowed, 2}]).

%% A clause is the head of a match specification, and the evidence to build if that matches.
-type hook() :: #{evidence := took | log | sockets, function := mfa(), clauses := [{list(), term()}]}.
%% The patterns whose returns are to be recorded.
-opaque wanted() :: all | #{erltrace_agent_functions:pattern() => true}.

%% The hooks for these events whose functions the node has. This loads their modules.
-spec candidates([atom()]) -> [hook()].
candidates(Events) ->
    All = [hook(took, MFA, Position, took_clauses(Form)) || {MFA, Position, Form} <- ?TOOK]
        ++ [hook(log, MFA, 1, erltrace_agent_logs:clauses()) || MFA <- ?LOG]
        ++ [#{evidence => sockets, function => MFA, clauses => Clauses}
            || {MFA, Clauses} <- erltrace_agent_sockets:hooks()],
    [Hook || #{evidence := Evidence, function := {Module, _, _} = MFA} = Hook <- All, lists:member(Evidence, Events),
             code:ensure_loaded(Module) =:= {module, Module}, erltrace_agent_functions:matching(MFA) =/= []].

-spec hook(took | log, mfa(), pos_integer(), [{term(), term()}]) -> hook().
hook(Evidence, {_, _, Arity} = MFA, Position, Clauses) ->
    Head = fun(Pattern) -> [if N =:= Position -> Pattern; true -> '_' end || N <- lists:seq(1, Arity)] end,
    #{evidence => Evidence, function => MFA, clauses => [{Head(Pattern), Built} || {Pattern, Built} <- Clauses]}.

%% From a gen_statem's event we rebuild the message. That of one of its own timers is gone, so the event stays.
-spec took_clauses(message | event) -> [{term(), term()}].
took_clauses(message) ->
    [{'$1', {{took, '$1'}}}];
took_clauses(event) ->
    [{{{call, '$1'}, '$2'}, {{took, {{{const, '$gen_call'}, '$1', '$2'}}}}},
     {{cast, '$1'}, {{took, {{{const, '$gen_cast'}, '$1'}}}}},
     {{info, '$1'}, {{took, '$1'}}}
     | took_clauses(message)].

%% Returns the hooks that work, and a notice for each that is missing. The session's tracer is the caller.
-spec verify(erltrace_agent_session:session(), [hook()], [atom()]) -> {[hook()], [string()]}.
verify(Session, Candidates, Events) ->
    Wanted = [{Evidence, Module} || {Evidence, Module} <- [{took, gen_server}, {took, gen_statem}, {took, gen_server2},
                                                           {log, logger_backend}],
                                    lists:member(Evidence, Events), erlang:module_loaded(Module)],
    Results = [{Evidence, Module,
                lists:search(fun(#{function := {M, _, _}} = Hook) -> M =:= Module andalso works(Session, Hook) end,
                             Candidates)}
               || {Evidence, Module} <- Wanted],
    {[Hook || {_, _, {value, Hook}} <- Results] ++ [Hook || #{evidence := sockets} = Hook <- Candidates],
     [lists:concat(["Recording without \"", Evidence, "\" from ", Module, ", whose internals on this node are unknown"])
      || {Evidence, Module, false} <- Results]}.

%% The log hook is not tried out, since that would write to the node's log.
-spec works(erltrace_agent_session:session(), hook()) -> boolean().
works(_, #{evidence := log}) ->
    true;
works(Session, #{function := {Behaviour, _, _} = MFA} = Hook) ->
    erltrace_agent_session:set_pattern(Session, MFA, hook_spec(Hook, none, [])),
    {Sent, Events} = erltrace_agent_scratch:exercise(Behaviour, Session),
    erltrace_agent_session:set_pattern(Session, MFA, false),
    Sent =:= [Message || Event <- Events, {evidence, {trace_ts, _, took, Message, _}} <- unpack(Event, all)].

%% The words of --events that hold, given the hooks that were found.
-spec in_effect([atom()], [hook()]) -> [atom()].
in_effect(Events, Hooks) ->
    Missing = [took, log] -- [Evidence || #{evidence := Evidence} <- Hooks],
    Events -- (Missing ++ [sender || not lists:member('receive', Events)]).

-spec flags([hook()]) -> [atom()].
flags([]) -> [];
flags(_) -> [call, arity].

%% All patterns, in the order to set them. A hook comes after a pattern of the user's that covers the same function,
%% and then does the work of both.
-spec match_specs([erltrace_agent_functions:pattern()], [hook()], [atom()]) ->
          [{erltrace_agent_session:pattern(), erltrace_agent_session:match_spec()}].
match_specs(Patterns, Hooks, Events) ->
    Returns = [{exception_trace} || lists:member(return, Events)],
    Users = [{'_', [], [{message, {{erltrace, none, '$_'}}} || Hooks =/= []] ++ Returns}],
    Senders = [{[clock_service, '_', '_'], [], [{message, {{erltrace_from, timer}}}]},
               {['_', '$1', '_'], [], [{message, {{erltrace_from, '$1'}}}]}],
    [{Pattern, Users} || Pattern <- Patterns]
        ++ [case lists:any(fun(Pattern) -> erltrace_agent_functions:covers(Pattern, MFA) end, Patterns) of
                true -> {MFA, hook_spec(Hook, '$_', Returns) ++ Users};
                false -> {MFA, hook_spec(Hook, none, [])}
            end || #{function := MFA} = Hook <- Hooks]
        ++ [{'receive', Senders} || lists:member(sender, in_effect(Events, Hooks))].

-spec hook_spec(hook(), '$_' | none, [tuple()]) -> erltrace_agent_session:match_spec().
hook_spec(#{clauses := Clauses}, Arguments, Actions) ->
    [{Head, [], [{message, {{erltrace, Built, Arguments}}} | Actions]} || {Head, Built} <- Clauses].

%% Before OTP 27, the flag `call` that the hooks need also wakes any pattern that someone has left on the node.
-spec wanted([erltrace_agent_functions:pattern()], [hook()]) -> wanted().
wanted(_, []) -> all;
wanted(Patterns, _) -> maps:from_list([{Pattern, true} || Pattern <- Patterns]).

%% The records that an event stands for. Only those marked `event` count towards the limits.
-spec unpack(tuple(), wanted()) -> [{event | evidence, tuple()}].
unpack({trace_ts, Pid, call, {Module, Function, _}, {erltrace, Evidence, Arguments}, Time}, _) ->
    [{evidence, evidence(Evidence, Pid, Time)} || Evidence =/= none]
        ++ [{event, {trace_ts, Pid, call, {Module, Function, Arguments}, Time}} || Arguments =/= none];
unpack(Event, #{}) when element(3, Event) =:= call ->
    [];
unpack({trace_ts, _, Tag, {M, F, A}, _, _} = Event, #{} = Wanted) when Tag =:= return_from; Tag =:= exception_from ->
    [{event, Event} || maps:with([{M, '_', '_'}, {M, F, '_'}, {M, F, A}], Wanted) =/= #{}];
unpack(Event, _) ->
    [{event, Event}].

-spec evidence(tuple(), pid(), erlang:timestamp()) -> tuple().
evidence({took, Message}, Pid, Time) -> {trace_ts, Pid, took, Message, Time};
evidence({log, Level, Message}, Pid, Time) -> {trace_ts, Pid, log, Level, erltrace_agent_logs:trim(Message), Time};
evidence(OfSocket, Pid, Time) -> {trace_ts, Pid, hooked, OfSocket, Time}. % erltrace_agent_sockets goes on from here
