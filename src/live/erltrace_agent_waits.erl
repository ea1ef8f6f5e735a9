%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes a `waiting` record for each traced process that is still in a call from before the recording, and a `stack`
%% record for the servers at the end of those calls. A node that hung earlier would leave no event to show it.
-module(erltrace_agent_waits).
-export([is_wanted/1, run/1]).

%% A call that ends within this time after tracing has begun was just under way.
-define(PATIENCE_MS, 100).
%% Among more monitors than this, the server is not sought.
-define(MOST_MONITORS, 100).
%% A behaviour has one of these on its stack while it handles a call.
-define(HANDLERS, [{gen_server, try_handle_call}, {gen_statem, loop_state_callback}]).

-type server() :: pid() | {atom(), node()}.

%% The events must show whether a call began or ended during the recording.
-spec is_wanted(erltrace_agent:job()) -> boolean().
is_wanted(#{snapshot := Snapshot, flags := Flags}) -> Snapshot andalso [send, 'receive'] -- Flags =:= [].

-spec run(erltrace_agent:job()) -> term().
run(#{courier := Courier, pids := Pids, roster := Roster}) ->
    Early = [Pid || Pid <- Pids, process_info(Pid, current_function) =:= {current_function, {gen, do_call, 4}}],
    receive tracing -> ok; finish -> exit(normal) end,
    receive finish -> exit(normal) after ?PATIENCE_MS -> ok end,
    Waits = lists:flatmap(fun look_at_caller/1, Early),
    Servers = lists:usort([Server || {waiting, _, Server, _, _} <- Waits, is_local(Server)]),
    lists:foreach(fun(Server) -> erltrace_agent_roster:note(Roster, Server) end, Servers),
    Stacks = lists:flatmap(fun look_at_server/1, Servers -- [element(2, Wait) || Wait <- Waits]),
    lists:foldl(fun(Record, Outlet) -> erltrace_agent_courier:write(Outlet, [Record]) end,
                erltrace_agent_courier:outlet(Courier), Waits ++ Stacks).

%% A caller monitors its server, and nothing else tells which process that is.
-spec look_at_caller(pid()) -> [tuple()].
look_at_caller(Pid) ->
    case process_info(Pid, [current_stacktrace, monitors]) of
        [{_, [{gen, do_call, _, _} | _] = Stack}, {_, Monitors}] ->
            Monitored = lists:usort([erltrace_agent_roster:recipient(Who) || {process, Who} <- Monitors]) -- [undefined],
            Facts = [{stack, Stack} | [{monitors, length(Monitored)} || length(Monitored) > 1]],
            case likely_servers(Monitored) of
                [Server] -> [{waiting, Pid, Server, Facts, erlang:timestamp()}];
                _ -> [{waiting, Pid, Facts, erlang:timestamp()}]
            end;
        _ ->
            []
    end.

-spec likely_servers([server()]) -> [server()].
likely_servers([Only]) -> [Only];
likely_servers(Monitored) when length(Monitored) =< ?MOST_MONITORS -> lists:filter(fun may_owe_reply/1, Monitored);
likely_servers(_) -> [].

%% A server has the call in its mailbox or is handling it, unless it has put its reply off.
-spec may_owe_reply(server()) -> boolean().
may_owe_reply(Server) ->
    case is_local(Server) andalso process_info(Server, [message_queue_len, current_stacktrace]) of
        [{_, Queued}, {_, Stack}] -> Queued > 0 orelse lists:any(fun is_handler/1, Stack);
        undefined -> false;
        false -> true
    end.

-spec is_handler(tuple()) -> boolean().
is_handler(Frame) -> lists:member({element(1, Frame), element(2, Frame)}, ?HANDLERS).

-spec look_at_server(pid()) -> [tuple()].
look_at_server(Pid) ->
    [{stack, Pid, [{stack, Stack}], erlang:timestamp()}
     || {_, [_ | _] = Stack} <- [process_info(Pid, current_stacktrace)]].

-spec is_local(server()) -> boolean().
is_local(Server) -> is_pid(Server) andalso node(Server) =:= node().
