%% SPDX-License-Identifier: GPL-2.0-or-later
%% Records the VM that it runs in, for `erltrace record -- COMMAND`. A keeper watches for whatever ends the recording,
%% and a relay is the agent's helper. No tracer sees either.
-module(erltrace_inside).
-export([run/4]).

%% How often we look whether the boot has ended, once we are asked to finish.
-define(BOOT_ROUND_MS, 20).

%% The job's words, and those that cli/record/vms.c and erltrace_boot.script add.
-type options() :: #{string() => string()}.
-type code() :: #{agent := erltrace_loader:compiled(), stand_in := binary(), _ => _}.

%% Becomes the keeper. Caller waits in erltrace_boot.script until it is told to go on, or we exit.
-spec run(Caller :: pid(), gen_tcp:socket(), code(), options()) -> erltrace_relay:ending() | failed.
run(Caller, Socket, #{agent := Agent, stand_in := StandIn}, Options) ->
    Lane = {fun(Packet) -> gen_tcp:send(Socket, Packet) end, 0},
    try
        Job = erltrace_job:parse(Options#{"node" => atom_to_list(node())}),
        ok = inet:setopts(Socket, [{active, true}]),
        case hold_up(Caller, erltrace_breakpoints:hold_ends(StandIn)) of
            {held, Pid} -> keep(Pid, Socket, Lane, Agent, Job#{spared := [self()]}, Options);
            {finish, _} -> failed
        end
    catch
        throw:{failure, Text} -> erltrace_channel:report(Lane, {refused, Text}), {refused, Text}
    after
        erltrace_breakpoints:release(),
        gen_tcp:close(Socket)
    end.

%% Returns the process that keeps the command's code from running, unless the VM ends first. The rest of the kernel's
%% start is of no interest, and is let pass if it runs no module of the command's.
-spec hold_up(pid(), HasBreakpoints :: boolean()) -> {held, pid()} | {finish, module()}.
hold_up(Caller, HasBreakpoints) ->
    case HasBreakpoints andalso Caller =:= whereis(kernel_sup) andalso init:get_argument(user) =:= error of
        true ->
            erltrace_breakpoints:hold_boot(),
            Caller ! {self(), go_on},
            Answer = receive {held, _} = Held -> Held; {finish, _} = End -> End end,
            %% Our script has filled its heap, and the snapshot reads less of a large process.
            garbage_collect(Caller),
            Answer;
        false ->
            {held, Caller}
    end.

-spec keep(pid(), gen_tcp:socket(), erltrace_channel:lane(), erltrace_loader:compiled(), erltrace_agent:job(),
           options()) -> erltrace_relay:ending() | failed.
keep(Held, Socket, Lane, Compiled, Job, #{"path-sources" := Sources, "refuge" := Refuge} = Options) ->
    Keeper = self(),
    process_flag(trap_exit, true),
    erltrace_channel:cookie(Lane, node()),
    %% The agent finishes by itself when kernel_safe_sup stops, if that has started by now. With the debugger in use,
    %% nothing else tells us that the kernel stops.
    monitor(process, hd([Name || Name <- [kernel_safe_sup, kernel_sup], whereis(Name) =/= undefined])),
    %% The native tracer looks for this while it is loaded; see node/native/refuge.h.
    os:putenv("ERLTRACE_REFUGE", Refuge),
    OnTracing = fun() -> os:unsetenv("ERLTRACE_REFUGE"), mark_halts(Compiled), Held ! {Keeper, go_on} end,
    Relay = spawn_opt(fun() ->
                          process_flag(sensitive, true),
                          Agent = erltrace_loader:start_agent(node(), Sources, Compiled, Job),
                          Keeper ! {ended, erltrace_relay:run(Lane, Agent, OnTracing)}
                      end, [link, {priority, high}]),
    Ending = await(Relay, Socket, Options),
    os:unsetenv("ERLTRACE_REFUGE"),
    erlang:trace_pattern({erlang, halt, 2}, false, [meta]),
    Ending.

%% Makes a halt leave a mark in the refuge, by which cli/record/rescue.c tells it from a kill. The stream drops that
%% event. This fails if the agent's module is no tracer, and there is then no refuge either.
-spec mark_halts(erltrace_loader:compiled()) -> term().
mark_halts({Agent, _}) ->
    Mark = [{'_', [], [{message, {{erltrace_halts}}}]}],
    catch erlang:trace_pattern({erlang, halt, 2}, Mark, [{meta, Agent, self()}]).

-spec await(pid(), gen_tcp:socket(), options()) -> erltrace_relay:ending() | failed.
await(Relay, Socket, Options) ->
    Next = fun() -> await(Relay, Socket, Options) end,
    receive
        {ended, Ending} -> Ending;
        {'EXIT', Relay, _} -> failed;
        {tcp, _, Packet} -> pass_on(Relay, element(2, erltrace_channel:read(Packet))), Next();
        {again, Request} -> pass_on(Relay, Request), Next();
        {tcp_closed, _} -> exit(Relay, shutdown), Next(); % the agent sees that, and undoes its work
        {'EXIT', Socket, _} -> self() ! {tcp_closed, Socket}, Next(); % the command has closed it
        {finish, erlang} -> Relay ! finish, Next();
        {finish, _Kernel} -> prepare_restart(Options), Relay ! finish, Next();
        {'DOWN', _, _, _, _} -> self() ! {finish, kernel}, Next()
    end.

%% A command that starts a daemon can end while that still boots, and a boot is recorded to its end.
-spec pass_on(pid(), erltrace_channel:request()) -> term().
pass_on(Relay, Request) ->
    case Request =:= finish andalso is_booting() of
        true -> erlang:send_after(?BOOT_ROUND_MS, self(), {again, Request});
        false -> Relay ! Request
    end.

%% Asking init would be an event. The boot's process shows no stack while we hold it.
-spec is_booting() -> boolean().
is_booting() ->
    {links, Links} = process_info(whereis(init), links),
    lists:any(fun(Stack) -> Stack =:= [] orelse lists:keymember(eval_script, 2, Stack) end,
              [Stack || Pid <- Links, is_pid(Pid), node(Pid) =:= node(),
                        {_, Stack} <- [process_info(Pid, current_stacktrace)]]).

%% A release may boot once only to work out its configuration, and then call init:restart/0. That brings the VM to
%% erltrace_boot.script again, with nothing left of this boot but its environment.
-spec prepare_restart(options()) -> true.
prepare_restart(#{"path-socket" := SocketPath, "vm" := Number}) ->
    os:putenv("ERLTRACE_SOCKET", SocketPath),
    os:putenv("ERLTRACE_VM", Number).
