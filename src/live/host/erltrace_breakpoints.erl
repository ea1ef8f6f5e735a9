%% SPDX-License-Identifier: GPL-2.0-or-later
%% Makes a command's VM wait for its recording, as that begins and as it ends. A halt stops every process at once, the
%% tracer too. So do init:stop/0, a restart and the failure of a permanent application, once the kernel has stopped.
%%
%% OTP has no hook for these but the debugger's: a process that meets a breakpoint calls int:eval/3. So we set some, and
%% erltrace_int stands in for that module. From OTP 27 on a sensitive process passes them, and from 28 on halt/2 takes
%% none. The recorder then finds the last events in the native tracer's refuge.
-module(erltrace_breakpoints).
-export([hold_ends/1, hold_boot/0, release/0, wait/1]).

%% The boot script calls this for each application. The kernel's call is under way when we come.
-define(NEXT_APPLICATION, {application, start_boot, 2}).

%% The kernel stops kernel_config early, and so its own end is in no trace. But it kills that process after two seconds,
%% and any further waiting is done when the kernel has stopped.
-define(EARLY_END, {kernel_config, terminate, 2}).
-define(ENDS, [{erlang, halt, 0}, {erlang, halt, 1}, {erlang, halt, 2}, ?EARLY_END, {kernel, stop, 1}]).

%% How long the VM waits for the last events to be delivered, at the early end and at any other.
-define(EARLY_PATIENCE_MS, 1000).
-define(PATIENCE_MS, 30000).

%% From now on, the caller gets {finish, Module} before the VM ends, and should exit when that may happen.
%% False if the real debugger is running, and we can have no breakpoints.
-spec hold_ends(StandIn :: binary()) -> boolean().
hold_ends(StandIn) ->
    persistent_term:put(?MODULE, self()),
    [code:ensure_loaded(Module) || {Module, _, _} <- ?ENDS],
    IsOurs = whereis(dbg_iserver) =:= undefined andalso code:load_binary(int, "erltrace", StandIn) =:= {module, int},
    IsOurs andalso set(?ENDS, true),
    IsOurs.

%% After hold_ends/1. The caller gets {held, Pid} when the kernel has started, and must answer {self(), go_on}.
-spec hold_boot() -> term().
hold_boot() -> set([?NEXT_APPLICATION], true).

%% The stand-in stays, since a process may be on its way there.
-spec release() -> term().
release() -> set([?NEXT_APPLICATION | ?ENDS], false).

%% A call of a built-in function meets its breakpoint only while that function is traced in some way.
-spec set([mfa()], boolean()) -> term().
set(Functions, On) ->
    [erlang:trace_pattern(Function, On, [call_count]) || {erlang, halt, 2} = Function <- Functions],
    [erts_debug:breakpoint(Function, On) || Function <- Functions].

%% For the process that has met a breakpoint. That one is gone when this returns.
-spec wait(mfa()) -> term().
wait({Module, _, _} = Function) ->
    %% What follows is none of the program's doing.
    WasSensitive = process_flag(sensitive, true),
    case Function of
        ?NEXT_APPLICATION -> set([Function], false), ask({held, self()}, infinity);
        ?EARLY_END -> set([Function], false), ask({finish, Module}, ?EARLY_PATIENCE_MS);
        _ -> ask({finish, Module}, ?PATIENCE_MS), release()
    end,
    process_flag(sensitive, WasSensitive).

-spec ask(tuple(), timeout()) -> boolean().
ask(Request, Patience) ->
    Keeper = persistent_term:get(?MODULE),
    Monitor = monitor(process, Keeper),
    Keeper ! Request,
    receive {Keeper, go_on} -> ok; {'DOWN', Monitor, _, _, _} -> ok after Patience -> ok end,
    demonitor(Monitor, [flush]).
