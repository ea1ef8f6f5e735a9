%% SPDX-License-Identifier: GPL-2.0-or-later
%% The trace patterns of a recording: those of the user's functions, of the hooks, and on sends and receives.
%% A pause takes back those that give common events. That is quick, where changing each process's flags is not.
%%
%% Processes are traced with the flag `arity`, so that a call shows only what its match specification names, and never
%% a server's state. The user's functions name their arguments, as {erltrace, Arguments}.
-module(erltrace_agent_patterns).
-export([new/3, notices/1, check_unused/1, resume/2, pause/2, renew/2, replace/4, reloaded/2, close/2]).
-export_type([patterns/0]).

-type setting() :: {erltrace_agent_session:pattern(), erltrace_agent_session:match_spec()}.

%% The settings are in the order in which to make them, since a later one replaces an earlier for its functions.
-opaque patterns() :: #{running := [setting()],
                        paused := [setting()],
                        is_paused := boolean(),
                        functions := [erltrace_agent_functions:pattern()], % those whose modules may be loaded anew
                        lacks_returns := boolean(), % only some of the functions have their returns traced
                        witnesses := [mfa()]}.      % while running, a traced function of each of those modules

-spec new(erltrace_agent:job(), [erltrace_agent_functions:pattern()], [erltrace_agent_hooks:hook()]) -> patterns().
new(#{events := Events, flags := Flags} = Job, Functions, Hooks) ->
    HasAllReturns = lists:member(return, Events),
    HasSomeReturns = lists:member(callback_return, Events) andalso not HasAllReturns,
    Traced = [MFA || HasSomeReturns, Pattern <- Functions, MFA <- erltrace_agent_functions:matching(Pattern)],
    Callbacks = erltrace_agent_functions:callbacks(Traced),
    Returns = [{exception_trace} || HasAllReturns],
    Messages = [Flag || Flag <- Flags, Flag =:= send orelse Flag =:= 'receive'],
    Running = [{Flag, message_spec(Flag, Events)} || Flag <- Messages]
        ++ [{Pattern, call_spec(Returns)} || Pattern <- Functions]
        ++ [{MFA, call_spec([{exception_trace}])} || MFA <- Callbacks]
        ++ [{MFA, hook_spec(Hook, Functions, Returns)} || #{function := MFA} = Hook <- Hooks],
    {Rare, Common} = lists:partition(fun erltrace_agent_hooks:is_rare/1, Hooks),
    Paused = [{Pattern, false} || Pattern <- Messages ++ [MFA || #{function := MFA} <- Common] ++ Functions]
        ++ [{MFA, hook_spec(erltrace_agent_hooks:in_pause(Hook), [], [])}
            || #{function := MFA} = Hook <- Rare, Functions =/= [] orelse is_map_key(pausing, Hook)],
    #{running => erltrace_agent_bulk:without_chores(Job, Running), paused => Paused, is_paused => true,
      lacks_returns => Traced -- Callbacks =/= [],
      functions => Functions ++ [MFA || #{evidence := telemetry, function := MFA} <- Hooks], witnesses => []}.

-spec message_spec(send | 'receive', [atom()]) -> erltrace_agent_session:match_spec().
message_spec(Flag, Events) ->
    case Flag =:= 'receive' andalso lists:member(sender, Events) of
        true -> [{[clock_service, '_', '_'], [], [{message, {const, {erltrace_from, timer}}}]},
                 {['_', '$1', '_'], [], [{message, {{erltrace_from, '$1'}}}]}];
        false -> true
    end.

-spec call_spec([tuple()]) -> erltrace_agent_session:match_spec().
call_spec(Returns) -> [{'_', [], [{message, {{erltrace, '$_'}}} | Returns]}].

%% A hook on one of the user's functions does the work of both.
-spec hook_spec(erltrace_agent_hooks:hook(), [erltrace_agent_functions:pattern()], [tuple()]) ->
          erltrace_agent_session:match_spec().
hook_spec(#{function := MFA} = Hook, Functions, Returns) ->
    case lists:any(fun(Pattern) -> erltrace_agent_functions:covers(Pattern, MFA) end, Functions) of
        true -> erltrace_agent_hooks:match_spec(Hook, '$_', Returns) ++ call_spec(Returns);
        false -> erltrace_agent_hooks:match_spec(Hook, none, [])
    end.

-spec notices(patterns()) -> [string()].
notices(#{lacks_returns := LacksReturns}) ->
    ["Only the callbacks of behaviours have their returns recorded. Add return to --events for all, "
     "unless a function is a loop that will be upgraded" || LacksReturns].

%% A pattern of someone else's on sends or receives would keep events from us, even if we set none ourselves.
-spec check_unused(patterns()) -> ok.
check_unused(#{running := Running}) ->
    erltrace_agent_session:check_unused([Pattern || {Pattern, _} <- Running,
                                                    is_atom(Pattern) orelse erlang:module_loaded(element(1, Pattern))]).

-spec resume(erltrace_agent_session:session(), patterns()) -> patterns().
resume(Session, #{running := Running, functions := Functions} = Patterns) ->
    Witnesses = [MFA || {Module, _, _} = Pattern <- Functions, erlang:module_loaded(Module),
                        MFA <- lists:sublist(erltrace_agent_functions:matching(Pattern), 1)],
    apply_all(Session, Running),
    Patterns#{is_paused := false, witnesses := lists:ukeysort(1, Witnesses)}.

-spec pause(erltrace_agent_session:session(), patterns()) -> patterns().
pause(Session, #{paused := Paused} = Patterns) ->
    apply_all(Session, Paused),
    Patterns#{is_paused := true, witnesses := []}.

%% Sets the patterns of a module that has been loaded since.
-spec renew(erltrace_agent_session:session(), patterns()) -> patterns().
renew(Session, #{is_paused := true} = Patterns) -> pause(Session, Patterns);
renew(Session, Patterns) -> resume(Session, Patterns).

%% Puts these hooks in place of those on the same functions. They must be ones that a pause takes back.
-spec replace(erltrace_agent_session:session(), erltrace_agent:job(), [erltrace_agent_hooks:hook()], patterns()) ->
          patterns().
replace(Session, #{events := Events}, Hooks, #{running := Running, functions := Functions} = Patterns) ->
    Returns = [{exception_trace} || lists:member(return, Events)],
    Settings = [{MFA, hook_spec(Hook, Functions, Returns)} || #{function := MFA} = Hook <- Hooks],
    map_get(is_paused, Patterns) orelse apply_all(Session, Settings),
    Patterns#{running := [Setting || {Pattern, _} = Setting <- Running, not lists:keymember(Pattern, 1, Settings)]
                             ++ Settings}.

-spec apply_all(erltrace_agent_session:session(), [setting()]) -> ok.
apply_all(Session, Settings) ->
    lists:foreach(fun({Pattern, MatchSpec}) -> erltrace_agent_session:set_pattern(Session, Pattern, MatchSpec) end,
                  Settings).

%% The modules that have lost their patterns, which is what loading one anew does.
-spec reloaded(erltrace_agent_session:session(), patterns()) -> [module()].
reloaded(Session, #{witnesses := Witnesses}) ->
    [Module || {Module, _, _} = MFA <- Witnesses, erlang:module_loaded(Module),
               not erltrace_agent_session:has_pattern(Session, MFA)].

-spec close(erltrace_agent_session:session(), patterns()) -> term().
close(Session, #{running := Running}) -> erltrace_agent_session:close(Session, [Pattern || {Pattern, _} <- Running]).
