%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds out how a job can be done on this node before tracing starts: with which tracer, hooks and patterns.
-module(erltrace_agent_plan).
-export([make/2, lacks_a_scheduler/1, heading/2]).
-export_type([plan/0]).

-type plan() :: #{janitor := pid(),
                  tracer := native | erlang,
                  access := erltrace_agent_dictionary:access(),
                  targets := [erltrace_agent_targets:target()],
                  functions := [erltrace_agent_functions:pattern()],
                  hooks := [erltrace_agent_hooks:hook()],
                  states := erltrace_agent_states:states(),
                  notices := [unicode:chardata()]}.

%% Runs in the guard, and throws {refused, Why} if the node cannot be recorded as asked.
-spec make(erltrace_agent:job(), pid()) -> plan().
make(#{processes := Processes, functions := Asked, events := Events, snapshot := Snapshot} = Job, Janitor) ->
    Access = erltrace_agent_dictionary:access(Job),
    States = erltrace_agent_states:new(Job, Access),
    Targets = [erltrace_agent_targets:resolve(Word, Access) || Word <- Processes]
        ++ erltrace_agent_states:targets(States),
    Functions = lists:usort(lists:flatmap(fun erltrace_agent_functions:resolve/1, Asked)),
    Candidates = erltrace_agent_hooks:candidates(Events, Snapshot andalso Access =/= keys),
    Patterns = erltrace_agent_patterns:new(Job, Functions, Candidates),
    erltrace_agent_patterns:check_unused(Patterns),
    {Tracer, TracerNotices} = choose_tracer(Job, Janitor),
    Session = erltrace_agent_session:open(self()),
    {Hooks, HookNotices} =
        erltrace_agent_janitor:ensure(
          Janitor,
          fun() -> erltrace_agent_hooks:verify(Session, Candidates, Events) end,
          fun() -> erltrace_agent_session:close(Session, [MFA || #{function := MFA} <- Candidates]) end),
    #{janitor => Janitor, tracer => Tracer, access => Access, targets => Targets, functions => Functions,
      hooks => Hooks, states => States,
      notices => TracerNotices ++ HookNotices ++ erltrace_agent_patterns:notices(Patterns)
          ++ erltrace_agent_dictionary:notices(Job, Access)}.

-spec choose_tracer(erltrace_agent:job(), pid()) -> {native | erlang, Notices :: [unicode:chardata()]}.
choose_tracer(#{tracer := erlang}, _) ->
    {erlang, []};
choose_tracer(#{tracer := Wish} = Job, Janitor) ->
    case erltrace_agent_native:load(Job, Janitor) of
        ok ->
            {native, []};
        {error, Why} ->
            Wish =:= native andalso throw({refused, {no_native_tracer, Why}}),
            lacks_a_scheduler(Job) andalso throw({refused, {one_scheduler, Why}}),
            {erlang, [["Recording with the Erlang tracer, for which the VM copies each term whole: ", Why]]}
    end.

%% With one scheduler, the Erlang tracer cannot run while a process floods it, and so cannot stop that in time.
%% That risk is taken only on request, or with a command's own VM.
-spec lacks_a_scheduler(erltrace_agent:job()) -> boolean().
lacks_a_scheduler(#{tracer := Wish, subject := Subject}) ->
    Wish =:= default andalso Subject =/= command andalso erlang:system_info(schedulers_online) =:= 1.

%% The record that tells readers what this recording can show.
-spec heading(erltrace_agent:job(), plan()) -> tuple().
heading(#{events := Events, subject := Subject} = Job, #{targets := Targets, hooks := Hooks, tracer := Tracer}) ->
    Facts = [{release, list_to_integer(erlang:system_info(otp_release))},
             {events, erltrace_agent_hooks:in_effect(Events, Hooks)},
             {processes, case lists:member(all, Targets) of true -> all; false -> some end},
             {took, [Behaviour || #{evidence := took, function := {Behaviour, _, _}} <- Hooks]},
             {left_out, erltrace_agent_bulk:left_out(Job)},
             {tracer, Tracer}
             | [{live, true} || Subject =:= capture]],
    {recording, node(), [Fact || {_, Value} = Fact <- Facts, Value =/= []], erlang:timestamp()}.
