%% SPDX-License-Identifier: GPL-2.0-or-later
%% Sets and clears trace flags and patterns. From OTP 27 on they belong to a session of our own. Before that they are
%% the whole node's, so we use them only if nobody else does.
-module(erltrace_agent_session).
-export([check_unused/1, open/1, set_pattern/3, set_flags/3, is_traced/2, has_pattern/2, close/2, clear_flags/1]).
-export_type([session/0, pattern/0, match_spec/0]).

-opaque session() :: {session, term()} | {legacy, erltrace_agent_courier:tracer()}.
-type pattern() :: erltrace_agent_functions:pattern() | send | 'receive'.
-type match_spec() :: [{term(), list(), list()}] | boolean().

-spec has_sessions() -> boolean().
has_sessions() ->
    list_to_integer(erlang:system_info(otp_release)) >= 27 andalso code:ensure_loaded(trace) =:= {module, trace}.

-spec check_unused([pattern()]) -> ok.
check_unused(Patterns) ->
    case has_sessions() orelse [What || What <- traceable(), tracer_of(What) =/= []] ++ in_use(Patterns) of
        [Used | _] -> throw({refused, {in_use, io_lib:format("~w", [Used])}});
        _ -> ok
    end.

-spec in_use([pattern()]) -> [mfa() | send | 'receive'].
in_use(Patterns) ->
    [Event || Event <- Patterns, is_atom(Event), erlang:trace_info(Event, match_spec) =/= {match_spec, true}]
        ++ [MFA || {_, _, _} = Pattern <- Patterns, MFA <- erltrace_agent_functions:matching(Pattern),
                   erlang:trace_info(MFA, all) =/= {all, false}].

-spec traceable() -> [pid() | port() | atom()].
traceable() -> [new_processes, new_ports | processes() ++ erlang:ports()].

-spec tracer_of(pid() | port() | atom()) -> term().
tracer_of(What) ->
    case erlang:trace_info(What, tracer) of
        {tracer, Tracer} -> Tracer;
        undefined -> []
    end.

-spec open(erltrace_agent_courier:tracer()) -> session().
open(Tracer) ->
    case has_sessions() of
        true -> {session, apply(trace, session_create, [erltrace, Tracer, []])};
        false -> {legacy, Tracer}
    end.

%% OTP 25's type of erlang:trace_pattern/3 lacks `send` and 'receive'.
-dialyzer({nowarn_function, set_pattern/3}).
-spec set_pattern(session(), pattern(), match_spec()) -> term().
set_pattern({session, Session}, send, MatchSpec) -> apply(trace, send, [Session, MatchSpec, []]);
set_pattern({session, Session}, 'receive', MatchSpec) -> apply(trace, recv, [Session, MatchSpec, []]);
set_pattern({session, Session}, Function, MatchSpec) -> apply(trace, function, [Session, Function, MatchSpec, [local]]);
set_pattern({legacy, _}, Event, MatchSpec) when is_atom(Event) -> erlang:trace_pattern(Event, MatchSpec, []);
set_pattern({legacy, _}, Function, MatchSpec) -> erlang:trace_pattern(Function, MatchSpec, [local]).

-spec set_flags(session(), pid() | new_processes, [atom()]) -> term().
set_flags({session, Session}, new_processes, Flags) ->
    apply(trace, process, [Session, new, true, Flags]);
set_flags({session, Session}, Pid, Flags) ->
    unless_gone(fun() -> apply(trace, process, [Session, Pid, true, Flags]) end);
set_flags({legacy, Tracer}, Target, Flags) ->
    Option = case Tracer of {Module, State} -> {tracer, Module, State}; Pid -> {tracer, Pid} end,
    unless_gone(fun() -> erlang:trace(Target, true, [Option | Flags]) end).

%% False too once the session has been closed.
-spec is_traced(session(), pid()) -> boolean().
is_traced({session, Session}, Pid) ->
    case unless_gone(fun() -> apply(trace, info, [Session, Pid, flags]) end) of
        {flags, [_ | _]} -> true;
        _ -> false
    end;
is_traced({legacy, Tracer}, Pid) ->
    tracer_of(Pid) =:= Tracer.

-spec has_pattern(session(), mfa()) -> boolean().
has_pattern({session, Session}, MFA) -> apply(trace, info, [Session, MFA, traced]) =:= {traced, local};
has_pattern({legacy, _}, MFA) -> erlang:trace_info(MFA, traced) =:= {traced, local}.

%% Takes back these patterns. By default every send and receive is traced, and no function.
-spec close(session(), [pattern()]) -> term().
close({session, Session}, _) ->
    apply(trace, session_destroy, [Session]);
close(Legacy, Patterns) ->
    [set_pattern(Legacy, Pattern, is_atom(Pattern)) || Pattern <- Patterns].

%% One by one, since doing all at once can crash OTP 25 while a dirty scheduler works.
-spec clear_flags(session()) -> term().
clear_flags({session, _}) ->
    ok;
clear_flags({legacy, Tracer}) ->
    [unless_gone(fun() -> erlang:trace(What, false, [all]) end) || What <- traceable(), tracer_of(What) =:= Tracer].

%% The process may have exited meanwhile.
-spec unless_gone(fun(() -> Result)) -> Result | gone.
unless_gone(Fun) ->
    try Fun() catch error:badarg -> gone end.
