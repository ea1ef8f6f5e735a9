%% SPDX-License-Identifier: GPL-2.0-or-later
%% Two processes that see that the tracer finds a scheduler.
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
-module(erltrace_agent_lookouts).
-export([needed/1, bind/1]).

%% How often a lookout wakes up.
-define(ROUND_MS, 20).

%% What each lookout runs.
-spec needed(pid()) -> [fun(() -> no_return())].
needed(Tracer) ->
    case erlang:system_info(schedulers_online) of
        1 -> [];
        _ -> [fun watch_first/0, fun() -> watch_second(Tracer, 0) end]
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
