%% SPDX-License-Identifier: GPL-2.0-or-later
%% What `--events sockets` needs on the node. Reads are messages already, but a write to a plain socket is none, so
%% hooks catch those. A socket's addresses are looked up on request. live/stream/sockets.c makes the records.
%%
%% Hooks follow the processes that were chosen, where tracing ports would record every socket of the node.
-module(erltrace_agent_sockets).
-export([hooks/0, open_ones/0, addresses/1, peer/1]).

%% How far into a list of options `packet` is looked for.
-define(MOST_OPTIONS, 12).

%% The port, or the reference in the socket module's handle, that is under all the forms of a socket.
-type core() :: port() | reference().
%% This record is for the recorder alone. A port that is no socket, or has closed, has the protocol `none`.
-type addresses() :: {addresses, core(), Protocol :: tcp | udp | none, Facts :: list()}.

-dialyzer({no_improper_lists, hooks/0}). % in a match specification, '_' stands for any tail
-spec hooks() -> [{mfa(), [erltrace_agent_hooks:clause()]}].
hooks() ->
    Wrote = [wrote, '$1', '$2'],
    Sent = [wrote, '$1', {{'$3', '$2'}}],
    Used = [used, '$1'],
    Closed = [closed, '$1'],
    Packet = [{['$1', lists:duplicate(Before, '_') ++ [{packet, '$2'} | '_']], [packet, '$1', '$2']}
              || Before <- lists:seq(0, ?MOST_OPTIONS)],
    [{{prim_inet, send, 3}, [{['$1', '$2', '_'], Wrote}]},
     {{prim_inet, do_sendto, 4}, [{['$1', '$3', '_', '$2'], Sent}]},
     {{prim_inet, sendfile, 4}, [{['$1', '_', '_', '$2'], [wrote, '$1', {{sendfile, '$2'}}]}]},
     {{prim_inet, setopts, 2}, Packet},
     {{prim_inet, connect, 4}, [{['$1', {'$2', '$3'}, '_', '_'], [remote, '$1', {{'$2', '$3'}}]}]},
     {{inet_db, register_socket, 2}, [{['$1', '_'], [opened, '$1']}]},
     {{erlang, port_command, 2}, [{['$1', '$2'], [port_command, '$1', '$2', {caller}]}]},
     {{gen_tcp_socket, send, 2}, [{['$1', '$2'], Wrote}]},
     {{gen_tcp_socket, recv, 3}, [{['$1', '_', '_'], Used}]},
     {{gen_udp_socket, send, 2}, [{['$1', '$2'], Wrote}]},
     {{gen_udp_socket, do_sendto, 3}, [{['$1', '$3', '$2'], Sent}]},
     {{gen_udp_socket, recv, 3}, [{['$1', '_', '_'], Used}]},
     {{gen_tcp, close, 1}, [{['$1'], Closed}]},
     {{ssl, send, 2}, [{['$1', '$2'], Wrote}]},
     {{ssl, recv, 3}, [{['$1', '_', '_'], Used}]},
     {{ssl, close, 1}, [{['$1'], Closed}]}].

%% A socket's last bytes may be its first in the trace, and then it is closed before the recorder can ask.
-spec open_ones() -> [addresses()].
open_ones() ->
    [{addresses, Port, Protocol, [{new, false} | Facts]}
     || Port <- erlang:ports(), {_, _, Protocol, Facts} <- [addresses(Port)], Protocol =/= none].

-spec addresses(core()) -> addresses().
addresses(Port) when is_port(Port) ->
    case protocol(Port) of
        none -> {addresses, Port, none, []};
        Protocol -> {addresses, Port, Protocol, look_up(Port)}
    end;
addresses(Reference) ->
    Socket = {'$socket', Reference},
    {addresses, Reference, case catch socket:getopt(Socket, socket, type) of {ok, dgram} -> udp; _ -> tcp end,
     look_up(Socket)}.

-spec peer(port()) -> [term()].
peer(Port) -> [Peer || {remote, Peer} <- element(4, addresses(Port))].

%% None of these waits for a process. A socket that has closed gives nothing.
-spec look_up(port() | tuple()) -> list().
look_up(Port) when is_port(Port) ->
    [{Key, Value} || {Key, {ok, Value}} <- [{local, prim_inet:sockname(Port)}, {remote, prim_inet:peername(Port)},
                                            {packet, prim_inet:getopt(Port, packet)}],
                     not is_unset(Value)];
look_up(Socket) ->
    try
        [{packet, Type} || {ok, #{packet := Type}} <- [socket:getopt(Socket, otp, meta)], Type =/= raw]
            ++ [{Key, {Address, Port}} || {Key, {ok, #{addr := Address, port := Port}}}
                                              <- [{local, socket:sockname(Socket)}, {remote, socket:peername(Socket)}]]
    catch
        error:_ -> []
    end.

%% A socket that is not bound yet has the port 0, and the packet type 0 is the usual one.
-spec is_unset(term()) -> boolean().
is_unset({_, 0}) -> true;
is_unset(Value) -> Value =:= 0.

%% inet keeps the name of its module in the port.
-spec protocol(term()) -> tcp | udp | none.
protocol(Port) ->
    try erlang:port_get_data(Port) of
        Module when Module =:= inet_tcp; Module =:= inet6_tcp; Module =:= local_tcp -> tcp;
        Module when Module =:= inet_udp; Module =:= inet6_udp; Module =:= local_udp -> udp;
        _ -> none
    catch
        error:badarg -> none
    end.
