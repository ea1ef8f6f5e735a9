%% SPDX-License-Identifier: GPL-2.0-or-later
%% Records the VM that it runs in, for `erltrace record -- COMMAND`. A keeper watches for whatever ends the recording,
%% and a relay is the agent's helper. No tracer sees either.
-module(erltrace_inside).
-export([run/4]).

%% How long a VM that is shutting down waits for the last events to be delivered.
-define(SHUTDOWN_MS, 30000).

%% Becomes the keeper. Boot is told when tracing has begun, or sees us exit with `refused`.
%% Each option is name=value, and ends with a zero byte.
-spec run(pid(), gen_tcp:socket(), string(), binary()) -> ok.
run(Boot, Socket, Folder, Options) ->
    Lane = {fun(Packet) -> gen_tcp:send(Socket, Packet) end, 0},
    erltrace_channel:announce(Lane, node()),
    Job = job(Lane, Options),
    Compiled = erltrace_loader:compile_agent(node(), Folder),
    process_flag(trap_exit, true),
    ok = inet:setopts(Socket, [{active, true}]),
    join_kernel(),
    erltrace_halt:delay(self(), ?SHUTDOWN_MS),
    Keeper = self(),
    Relay = spawn_opt(fun() ->
                          process_flag(sensitive, true),
                          Agent = erltrace_loader:start_agent(node(), Folder, Compiled, Job#{spared := [Keeper]}),
                          Keeper ! {ended, erltrace_relay:run(Lane, Agent, fun() -> Boot ! {Keeper, tracing} end)}
                      end, [link, {priority, high}]),
    Ending = await(Relay),
    erltrace_halt:release(),
    gen_tcp:close(Socket),
    case Ending of
        {refused, _} -> exit(refused);
        _ -> ok
    end.

-spec job(erltrace_channel:lane(), binary()) -> erltrace_agent:job().
job(Lane, Options) ->
    Given = maps:from_list([list_to_tuple(string:split(unicode:characters_to_list(Option), "="))
                            || Option <- binary:split(Options, <<0>>, [global, trim])]),
    try
        erltrace_job:parse(Given#{"node" => atom_to_list(node())})
    catch
        throw:{failure, Text} -> erltrace_channel:report(Lane, {refused, Text}), exit(refused)
    end.

%% init:stop/0 ends by killing every process. The kernel's children are asked first, after all other applications
%% have stopped.
-spec join_kernel() -> term().
join_kernel() ->
    Keeper = self(),
    Adopt = fun() -> link(Keeper), {ok, Keeper} end,
    supervisor:start_child(kernel_safe_sup, #{id => erltrace, start => {erlang, apply, [Adopt, []]},
                                              restart => temporary, shutdown => ?SHUTDOWN_MS, modules => []}).

%% Every other message is a reason to finish, such as a halt or the kernel's shutdown.
-spec await(pid()) -> erltrace_relay:ending() | failed.
await(Relay) ->
    receive
        {ended, Ending} -> Ending;
        {'EXIT', Relay, _} -> failed;
        {tcp, _, Packet} -> Relay ! element(2, erltrace_channel:read(Packet)), await(Relay);
        {tcp_closed, _} -> exit(Relay, shutdown), await(Relay); % the agent sees that, and undoes its work
        _ -> Relay ! finish, await(Relay)
    end.
