%% SPDX-License-Identifier: GPL-2.0-or-later
%% What `--events sockets` adds. Reads are messages already, but a write to a plain socket is none, so hooks give
%% `wrote` events. Before a socket's first bytes, a `socket` event tells its addresses.
%%
%% Hooks follow the processes that were chosen, where tracing ports would record every socket of the node.
-module(erltrace_agent_sockets).
-export([hooks/0, new/1, note_open/1, pass/2]).
-export_type([sockets/0]).

%% The dead are forgotten when the table has twice as many rows as after the last time, and this many more.
-define(SLACK, 10000).
%% How far into a list of options `packet` is looked for.
-define(MOST_OPTIONS, 12).

%% Has {Core, Facts} for what was known before a socket's first bytes, and {{told, Kind, Core}} after them.
-opaque sockets() :: ets:tid() | none.
%% The port, or the socket module's handle, that is under all the forms of a socket.
-type core() :: port() | tuple().
-type marked() :: {event | evidence, tuple()}.

%% Each function with its clauses: the head of a match specification, and the evidence to build.
-dialyzer({no_improper_lists, hooks/0}). % in a match specification, '_' stands for any tail
-spec hooks() -> [{mfa(), [{list(), term()}]}].
hooks() ->
    Wrote = {{wrote, '$1', '$2'}},
    Sent = {{wrote, '$1', {{'$3', '$2'}}}},
    Used = {{socket, '$1', []}},
    Closed = {{socket, '$1', {const, [{closed, true}]}}},
    Packet = [{['$1', lists:duplicate(Before, '_') ++ [{packet, '$2'} | '_']], {{packet, '$1', '$2'}}}
              || Before <- lists:seq(0, ?MOST_OPTIONS)],
    [{{prim_inet, send, 3}, [{['$1', '$2', '_'], Wrote}]},
     {{prim_inet, do_sendto, 4}, [{['$1', '$3', '_', '$2'], Sent}]},
     {{prim_inet, sendfile, 4}, [{['$1', '_', '_', '$2'], {{wrote, '$1', {{sendfile, '$2'}}}}}]},
     {{prim_inet, setopts, 2}, Packet},
     {{erlang, port_command, 2}, [{['$1', '$2'], {{port_command, '$1', '$2', {caller}}}}]},
     {{gen_tcp_socket, send, 2}, [{['$1', '$2'], Wrote}]},
     {{gen_tcp_socket, recv, 3}, [{['$1', '_', '_'], Used}]},
     {{gen_udp_socket, send, 2}, [{['$1', '$2'], Wrote}]},
     {{gen_udp_socket, do_sendto, 3}, [{['$1', '$3', '$2'], Sent}]},
     {{gen_udp_socket, recv, 3}, [{['$1', '_', '_'], Used}]},
     {{gen_tcp, close, 1}, [{['$1'], Closed}]},
     {{ssl, send, 2}, [{['$1', '$2'], Wrote}]},
     {{ssl, recv, 3}, [{['$1', '_', '_'], Used}]},
     {{ssl, close, 1}, [{['$1'], Closed}]}].

-spec new([atom()]) -> sockets().
new(Events) ->
    case lists:member(sockets, Events) of
        true -> ets:new(erltrace_sockets, [public]);
        false -> none
    end.

%% A socket's last bytes may be its first in the trace, and then it is closed before the tracer can ask.
-spec note_open(sockets()) -> term().
note_open(none) ->
    ok;
note_open(Table) ->
    ets:insert(Table, [{Port, [{new, false} | look_up(Port)]} || Port <- erlang:ports(), protocol(Port) =/= none]),
    allow_growth(Table).

%% Turns what the hooks have built into records, and puts a socket's description before its first bytes.
-spec pass(sockets(), [marked()]) -> [marked()].
pass(none, Records) -> Records;
pass(Table, Records) -> lists:flatmap(fun(Record) -> pass_one(Table, Record) end, Records).

-spec pass_one(ets:tid(), marked()) -> [marked()].
pass_one(Table, {evidence, {trace_ts, Pid, hooked, Built, Time}}) ->
    from_hook(Table, Built, Pid, Time);
pass_one(Table, {event, Event} = Marked) when element(3, Event) =:= 'receive'; element(3, Event) =:= send ->
    introduce(Table, reader(element(4, Event)), element(2, Event), element(tuple_size(Event), Event)) ++ [Marked];
pass_one(_, Marked) ->
    [Marked].

-spec from_hook(ets:tid(), tuple(), pid(), erlang:timestamp()) -> [marked()].
from_hook(Table, {wrote, Socket, Data}, Pid, Time) ->
    introduce(Table, Socket, Pid, Time) ++ [{event, {trace_ts, Pid, wrote, Socket, Data, Time}}];
from_hook(_, {port_command, _, _, {prim_inet, _, _}}, _, _) ->
    [];
from_hook(Table, {port_command, Port, Data, _}, Pid, Time) ->
    %% RabbitMQ and others write to their sockets so.
    case ets:member(Table, {told, plain, Port}) orelse protocol(Port) =:= tcp of
        true -> from_hook(Table, {wrote, Port, Data}, Pid, Time);
        false -> []
    end;
from_hook(Table, {packet, Port, Type}, Pid, Time) ->
    case ets:member(Table, {told, plain, Port}) of
        true -> [{evidence, {trace_ts, Pid, socket, Port, [{packet, Type}], Time}}];
        false -> remember(Table, {Port, lists:keystore(packet, 1, known(Table, Port), {packet, Type})}), []
    end;
from_hook(Table, {socket, Socket, []}, Pid, Time) ->
    introduce(Table, Socket, Pid, Time);
from_hook(Table, {socket, Socket, Facts}, Pid, Time) ->
    [{evidence, {trace_ts, Pid, socket, Socket, Facts, Time}}
     || {Kind, Core} <- unwrap(Socket), ets:member(Table, {told, Kind, Core})].

%% The socket that a message brings bytes from.
-spec reader(term()) -> term().
reader({Tag, Socket, _}) when Tag =:= tcp; Tag =:= ssl; Tag =:= http -> Socket;
reader({udp, Socket, _, _, _}) -> Socket;
reader({udp, Socket, _, _, _, _}) -> Socket;
reader({inet_async, Socket, _, {ok, Data}}) when not is_port(Data) -> Socket;
reader(_) -> none.

-spec unwrap(term()) -> [{plain | tls, core()}].
unwrap(Port) when is_port(Port), node(Port) =:= node() -> [{plain, Port}];
unwrap({'$inet', _, {_, Socket}}) -> unwrap(Socket);
unwrap({'$socket', _} = Socket) -> [{plain, Socket}];
unwrap({sslsocket, Transport, _}) when tuple_size(Transport) > 1 -> as_tls(element(2, Transport));
unwrap(Socket) when element(1, Socket) =:= sslsocket, tuple_size(Socket) > 3 -> as_tls(element(2, Socket));
unwrap(_) -> [].

-spec as_tls(term()) -> [{tls, core()}].
as_tls(Underneath) -> [{tls, Core} || {plain, Core} <- unwrap(Underneath)].

-spec introduce(ets:tid(), term(), pid(), erlang:timestamp()) -> [marked()].
introduce(Table, Socket, Pid, Time) ->
    [begin
         remember(Table, {{told, Kind, Core}}),
         {evidence, {trace_ts, Pid, socket, Socket, describe(Kind, Core, known(Table, Core)), Time}}
     end || {Kind, Core} <- unwrap(Socket), not ets:member(Table, {told, Kind, Core})].

%% What was known comes first, since the tracer may look later than the bytes went.
-spec describe(plain | tls, core(), list()) -> list().
describe(Kind, Core, Known) ->
    Facts = lists:ukeysort(1, Known ++ look_up(Core) ++ [{new, is_port(Core)}]),
    %% The packet type under TLS is not that of the clear text.
    [Fact || {Key, Value} = Fact <- Facts, Value =/= false, {Kind, Key} =/= {tls, packet}].

-spec known(ets:tid(), core()) -> list().
known(Table, Core) -> [Fact || {_, Facts} <- ets:lookup(Table, Core), Fact <- Facts].

%% None of these waits for a process. A socket that has closed gives nothing.
-spec look_up(core()) -> list().
look_up(Port) when is_port(Port) ->
    [{protocol, udp} || protocol(Port) =:= udp]
        ++ [{Key, Value} || {Key, {ok, Value}} <- [{local, prim_inet:sockname(Port)}, {remote, prim_inet:peername(Port)},
                                                   {packet, prim_inet:getopt(Port, packet)}], Value =/= 0];
look_up(Socket) ->
    try
        [{protocol, udp} || socket:getopt(Socket, socket, type) =:= {ok, dgram}]
            ++ [{packet, Type} || {ok, #{packet := Type}} <- [socket:getopt(Socket, otp, meta)], Type =/= raw]
            ++ [{Key, {Address, Port}} || {Key, {ok, #{addr := Address, port := Port}}}
                                              <- [{local, socket:sockname(Socket)}, {remote, socket:peername(Socket)}]]
    catch
        error:_ -> []
    end.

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

-spec remember(ets:tid(), tuple()) -> term().
remember(Table, Row) ->
    ets:info(Table, size) > ets:lookup_element(Table, most_rows, 2) andalso forget_the_dead(Table),
    ets:insert(Table, Row).

%% A socket that is no port is forgotten too, and so described once more.
-spec forget_the_dead(ets:tid()) -> term().
forget_the_dead(Table) ->
    Living = maps:from_list([{Port, true} || Port <- erlang:ports()]),
    [ets:delete(Table, Key) || Row <- ets:tab2list(Table), Key <- [element(1, Row)],
                               not is_map_key(case Key of {told, _, Core} -> Core; _ -> Key end, Living)],
    allow_growth(Table).

-spec allow_growth(ets:tid()) -> true.
allow_growth(Table) -> ets:insert(Table, {most_rows, 2 * ets:info(Table, size) + ?SLACK}).
