#!/usr/bin/env escript
%%! -sname app@localhost -dist_listen false -start_epmd false -setcookie none
%% Usage: record.escript FOLDER SUFFIX SEED FIRST_PORT [NAME...]
%% Records FOLDER/NAME SUFFIX.trace for each case, and prints what each was built from as a line of JSON.
%% Both ends play a fixed dialogue on loopback. Only one end is traced. Each case takes one port.
-module(sockets).
-mode(compile).
-export([main/1]).
-define(LO, {127,0,0,1}).

cases() ->
    Ports = #{trace => ports, role => server, via => gen_tcp, read => active, opts => [binary]},
    [{http_ports, Ports#{talks => [http, http_second]}},
     {http_calls, Ports#{talks => [http], trace => calls, read => passive, opts => [list]}},
     {http_receive_only, Ports#{talks => [http], trace => messages}},
     {http_packet, Ports#{talks => [http_plain], read => http}},
     {http_backend, Ports#{talks => [http], trace => calls, opts => [{inet_backend,socket}, binary]}},
     {https_messages, Ports#{talks => [http], via => ssl, trace => messages}},
     {https_all, Ports#{talks => [http], via => ssl, trace => tls_all, role => client}},
     {https_passive, Ports#{talks => [http], via => ssl, trace => calls, read => passive, role => client}},
     {websocket, Ports#{talks => [websocket]}},
     {http2, Ports#{talks => [http2], role => client}},
     {mqtt, Ports#{talks => [mqtt], role => client}},
     {pgsql, Ports#{talks => [pgsql], role => client, read => passive}},
     {redis, Ports#{talks => [redis], role => client, opts => [binary, {packet,line}]}},
     {dns_packet2, Ports#{talks => [dns], role => client, opts => [binary, {packet,2}]}},
     {dns_udp, Ports#{talks => [dns], role => client, via => gen_udp}}].

main([Dir, Suffix, Seed, First | Names]) ->
    {ok, _} = application:ensure_all_started(ssl),
    Key = [{key, {namedCurve, secp256r1}}, {digest, sha256}], Chain = #{root => Key, peer => Key},
    #{server_config := Config} = public_key:pkix_test_data(#{server_chain => Chain, client_chain => Chain}),
    persistent_term:put(cert, [O || {K, _} = O <- Config, K == cert orelse K == key]),
    persistent_term:put(seed, list_to_integer(Seed)),
    [begin
         Base = atom_to_list(Name) ++ Suffix ++ ".trace",
         Case = C#{port => list_to_integer(First) + N - 1},
         run(Case, none), % loads the code, so that no path of it is traced
         Streams = run(Case, filename:join(Dir, Base)),
         io:format("~s~n", [json((maps:without([talks], Case))#{file => bin(Base), streams => Streams,
             opts => bin(io_lib:format("~w", [maps:get(opts, C)])), otp => bin(erlang:system_info(otp_release))})])
     end || {N, {Name, C}} <- lists:enumerate(cases()), Names == [] orelse lists:member(atom_to_list(Name), Names)].

%% ---- Playing ----

run(#{talks := Talks, role := Role, trace := How} = C, File) ->
    Main = self(),
    Scripts = [talk(T) || T <- Talks],
    Other = case Role of server -> client; client -> server end,
    %% The peer uses the socket backend, so it has no port that could be traced.
    PeerCase = C#{role := Other, read := passive,
                  opts := [{inet_backend,socket} || maps:get(via, C) =/= ssl] ++
                          [binary | [O || {packet,2} = O <- maps:get(opts, C)]]},
    Side = fun(Case) -> spawn_link(fun() -> side(Main, Case, Scripts) end) end,
    {Ours, Peer} = {Side(C), Side(PeerCase)},
    File == none orelse dbg:tracer(port, dbg:trace_port(file, File)),
    Flags = [timestamp, send, 'receive', procs],
    File =/= none andalso How == ports andalso
        begin dbg:p(new_ports, [timestamp, send, 'receive', ports]), dbg:p(Ours, [set_on_spawn | Flags]) end,
    {Server, Client} = case Role of server -> {Ours, Peer}; client -> {Peer, Ours} end,
    Server ! listen, receive listening -> ok end,
    Ends = [begin Server ! next, Client ! next,
                  {receive {Ours, W, S} -> {W, S} end, receive {Peer, P, _} -> P end} end || _ <- Scripts],
    timer:sleep(100), % the TLS handshake is over before tracing starts
    File == none orelse [late_trace(How, W, S, Flags) || {{W, S}, _} <- Ends],
    [begin W ! go, P ! go end || {{W, _}, P} <- Ends],
    [receive done -> ok after 9000 -> error(stuck) end || _ <- Ends ++ Ends],
    Close = fun() -> [begin W ! close, timer:sleep(10), P ! close end || {{W, _}, P} <- Ends], timer:sleep(30) end,
    Stop = fun() -> File == none orelse begin dbg:flush_trace_port(), dbg:ctp(), dbg:stop() end end,
    case How of ports -> Close(), Stop(); _ -> Stop(), Close() end,
    Ours ! stop, Peer ! stop, timer:sleep(30),
    [#{owner => bin(pid_to_list(W)), facts => Facts,
       to_server => digest([B || {D, B} <- Steps, D =/= s]), to_client => digest([B || {s, B} <- Steps])}
     || {{{W, _}, _}, {Steps, Facts}} <- lists:zip(Ends, Scripts)].

late_trace(ports, _, _, _) -> ok;
late_trace(messages, W, _, Flags) -> dbg:p(W, Flags);
late_trace(calls, W, _, Flags) ->
    dbg:p(W, [call | Flags]),
    [dbg:tp(M, F, A, [{'_', [], [{return_trace}]}]) || M <- [gen_tcp, ssl], {F, A} <- [{send, 2}, {recv, 2}]];
late_trace(tls_all, W, S, Flags) ->
    late_trace(calls, W, S, Flags),
    [dbg:p(X, [ports || is_port(X)] ++ (Flags -- [procs])) || X <- parts(S)].

parts(T) when is_tuple(T) -> parts(tuple_to_list(T));
parts(L) when is_list(L) -> lists:flatmap(fun parts/1, L);
parts(X) -> [X || is_pid(X) orelse is_port(X)].

side(Main, #{via := M, role := Role, port := Port, opts := Given} = C, Scripts) ->
    Opts = Given ++ [{active, false}] ++ [{nodelay, true} || M =/= gen_udp],
    Listen = Role == server andalso receive listen ->
        {ok, L} = case M of
            gen_udp -> M:open(Port, Opts ++ [{ip, ?LO}]);
            _ -> M:listen(Port, Opts ++ [{ip, ?LO}, {reuseaddr, true}] ++ [O || M == ssl, O <- persistent_term:get(cert)])
        end,
        Main ! listening, L end,
    [receive next ->
         {ok, S} = case {M, Role} of
             {gen_udp, server} -> {ok, Listen};
             {gen_udp, client} -> M:open(0, Opts ++ [{ip, ?LO}]);
             {ssl, server} -> {ok, T} = ssl:transport_accept(Listen), ssl:handshake(T);
             {_, server} -> M:accept(Listen);
             {_, client} -> M:connect(?LO, Port, Opts ++ [{verify, verify_none} || M == ssl])
         end,
         Key = make_ref(), persistent_term:put(Key, {C, Steps}), % keeps the dialogue out of the spawn event
         W = spawn_link(fun() -> worker(Main, S, Key) end),
         ok = M:controlling_process(S, W),
         Main ! {self(), W, S}
     end || {Steps, _} <- Scripts],
    receive stop -> Listen == false orelse M:close(Listen) end.

worker(Main, S, Key) ->
    {#{via := M, role := Role, port := Port} = C, Steps} = persistent_term:get(Key),
    put(peer, Port),
    receive go -> ok end,
    lists:foldl(fun({D, B}, Ahead) when (D == s) == (Role == server) ->
                        timer:sleep(12),
                        ok = case M of gen_udp -> M:send(S, ?LO, get(peer), B); _ -> M:send(S, B) end, Ahead;
                   ({head, _}, 0) when map_get(read, C) == http -> head(S), 0;
                   ({_, B}, Ahead) -> read(C, S, Ahead - iolist_size(B))
                end, 0, Steps),
    Main ! done,
    receive close -> M:close(S) end.

head(S) ->
    inet:setopts(S, [{packet, http_bin}]),
    case gen_tcp:recv(S, 0) of {ok, http_eoh} -> inet:setopts(S, [{packet, raw}]); {ok, _} -> head(S) end.

read(_, _, Ahead) when Ahead >= 0 -> Ahead;
read(#{via := M, read := active} = C, S, Ahead) ->
    ok = (case M of ssl -> ssl; _ -> inet end):setopts(S, [{active, once}]),
    Data = receive {Tag, _, D} when Tag == tcp; Tag == ssl -> D; {udp, _, _, _, D} -> D end,
    read(C, S, Ahead + iolist_size(Data));
read(#{via := M} = C, S, Ahead) ->
    Data = case M:recv(S, 0) of {ok, {_, From, D}} -> put(peer, From), D; {ok, D} -> D end,
    read(C, S, Ahead + iolist_size(Data)).

%% ---- Dialogues: {c | head | s, Bytes} for each write, and the facts that they hold ----

talk(http) ->
    Upload = noise(1, 3000), Download = noise(2, 5000),
    [A, B, C] = [path(N) || N <- [1, 2, 3]], Up = path(4), Down = path(5),
    Error = bin(["{\"error\":\"", word(6), "\"}"]), [S1, S2, S3] = rotate([200, 500, 404]),
    Body = fun(500) -> Error; (N) -> word(N) end,
    Post = bin(request("POST", Up, Upload)),
    Chunked = bin(["HTTP/1.1 200 X\r\nContent-Type: application/octet-stream\r\nTransfer-Encoding: chunked\r\n\r\n",
                   [[integer_to_list(byte_size(P), 16), "\r\n", P, "\r\n"] || P <- cut(Download, [2000, 1]) ++ [<<>>]]]),
    {[{c, P} || P <- cut(Post, [9, 1000, 1000])] ++ [{s, response(201, <<>>)},
      {c, [request("GET", U, <<>>) || U <- [A, B, C]]},
      {s, response(S1, Body(S1))}, {s, [response(S2, Body(S2)), response(S3, Body(S3))]},
      {c, request("GET", Down, <<>>)}] ++ [{s, P} || P <- cut(Chunked, [1500, 2000])],
     [(exchange(post, Up, 201, <<>>))#{request_body => digest(Upload)}, exchange(get, A, S1, Body(S1)),
      exchange(get, B, S2, Body(S2)), exchange(get, C, S3, Body(S3)), exchange(get, Down, 200, Download)]};
talk(http_second) ->
    Body = noise(7, 2500),
    {[{c, request("DELETE", path(8), <<>>)} | [{s, P} || P <- cut(bin(response(503, Body)), [700, 700, 700])]],
     [exchange(delete, path(8), 503, Body)]};
talk(http_plain) ->
    Body = noise(9, 900), Put = bin(request("PUT", path(10), Body)), [Head, _] = cut(Put, [byte_size(Put) - 900]),
    {[{head, Head}, {c, Body}, {s, response(204, <<>>)}, {head, request("GET", path(11), <<>>)}, {s, response(500, word(12))}],
     [(exchange(put, path(10), 204, <<>>))#{request_body => digest(Body)}, exchange(get, path(11), 500, word(12))]};
talk(websocket) ->
    Key = base64:encode(noise(13, 16)), Mask = noise(14, 4), Up = word(15), Down = binary:copy(word(16), 30),
    Accept = base64:encode(crypto:hash(sha, [Key, "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"])),
    Upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\n",
    Masked = crypto:exor(Up, binary:part(binary:copy(Mask, 9), 0, byte_size(Up))),
    {[{c, ["GET ", path(17), " HTTP/1.1\r\nHost: shop.example\r\n", Upgrade, "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ", Key, "\r\n\r\n"]},
      {s, ["HTTP/1.1 101 Switching Protocols\r\n", Upgrade, "Sec-WebSocket-Accept: ", Accept, "\r\n\r\n"]},
      {c, [16#81, 128 + byte_size(Up), Mask, Masked]} |
      [{s, P} || P <- cut(<<16#81, 126, (byte_size(Down)):16, Down/binary>>, [3, 100])]],
     [#{uri => path(17), status => 101}, #{client_text => Up}, #{server_text => digest(Down)}]};
talk(http2) ->
    F = fun(Type, Flags, Id, P) -> [<<(iolist_size(P)):24, Type, Flags, Id:32>>, P] end,
    Str = fun(B) -> [byte_size(B), B] end, Body = noise(18, 1200),
    %% The second request and response name entries of each direction's dynamic HPACK table.
    {[{c, ["PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", F(4, 0, 0, [])]}, {s, [F(4, 0, 0, []), F(4, 1, 0, [])]},
      {c, [F(4, 1, 0, []), F(1, 5, 1, [16#82, 16#86, 16#44, Str(path(19))])]}] ++
     [{s, P} || P <- cut(bin([F(1, 4, 1, [16#48, Str(<<"502">>)]), F(0, 1, 1, Body)]), [5, 600])] ++
     [{c, F(1, 5, 3, [16#82, 16#86, 16#BE])}, {s, F(1, 5, 3, [16#BE])}],
     [(exchange(get, path(19), 502, Body))#{stream => 1}, (exchange(get, path(19), 502, <<>>))#{stream => 3}]};
talk(mqtt) ->
    Str = fun(B) -> [<<(byte_size(B)):16>>, B] end, Big = noise(20, 700),
    P = fun(T, B) -> case iolist_size(B) of N when N < 128 -> [T, N, B]; N -> [T, 128 + N rem 128, N div 128, B] end end,
    Pub = fun(N, B) -> P(16#30, [Str(path(N)), B]) end,
    {[{c, P(16#10, [Str(<<"MQTT">>), 4, 2, 0, 60, Str(word(21))])}, {s, P(16#20, [0, 0])},
      {c, [Pub(22, word(23)), Pub(24, word(25))]} | [{s, X} || X <- cut(bin(Pub(26, Big)), [3, 300])]],
     [#{client_id => word(21)} | [#{topic => path(N), payload => digest(B)} || {N, B} <- [{22, word(23)}, {24, word(25)}, {26, Big}]]]};
talk(pgsql) ->
    M = fun(T, B) -> [T, <<(iolist_size(B) + 4):32>>, B] end, Ready = M($Z, "I"),
    Good = bin(["SELECT name FROM ", word(27)]), Bad = bin(["SELECT 1 FROM ", word(28)]),
    Rows = [M($T, [0, 1, "name", 0, <<0:48, 25:32, -1:16, -1:32, 0:16>>]),
            [M($D, [0, 1, <<(byte_size(word(N))):32>>, word(N)]) || N <- [29, 30]], M($C, ["SELECT 2", 0]), Ready],
    {[{c, M([], [<<196608:32>>, "user", 0, word(31), 0, 0])}, {s, [M($R, <<0:32>>), Ready]}, {c, M($Q, [Good, 0])}] ++
     [{s, P} || P <- cut(bin(Rows), [33, 20])] ++
     [{c, M($Q, [Bad, 0])}, {s, [M($E, ["SERROR", 0, "C42P01", 0, "Mno such relation", 0, 0]), Ready]}],
     [#{user => word(31)}, #{query => Good, rows => [word(29), word(30)]}, #{query => Bad, error => <<"42P01">>}]};
talk(redis) ->
    Bulk = fun(B) -> ["$", integer_to_list(byte_size(B)), "\r\n", B, "\r\n"] end,
    {[{c, ["*2\r\n", Bulk(<<"GET">>), Bulk(word(32))]}, {s, Bulk(word(33))},
      {c, ["*1\r\n", Bulk(<<"NOPE">>)]}, {s, "-ERR unknown command\r\n"}],
     [#{get => word(32), value => word(33)}, #{error => <<"ERR unknown command">>}]};
talk(dns) ->
    Q = [byte_size(word(34)), word(34), 7, "example", 0, <<1:16, 1:16>>], <<Last>> = noise(35, 1),
    {[{c, [<<77:16, 16#0100:16, 1:16, 0:48>>, Q]},
      {s, [<<77:16, 16#8180:16, 1:16, 1:16, 0:32>>, Q, <<16#C00C:16, 1:16, 1:16, 60:32, 4:16, 192, 0, 2, Last>>]}],
     [#{name => bin([word(34), ".example"]), address => bin(["192.0.2.", integer_to_list(Last)])}]}.

request(Method, Uri, Body) ->
    [Method, " ", Uri, " HTTP/1.1\r\nHost: shop.example\r\n", [content(Body) || Body =/= <<>>], "\r\n", Body].
response(Status, Body) ->
    ["HTTP/1.1 ", integer_to_list(Status), " X\r\n", [content(Body) || Status =/= 204], "\r\n", Body].
content(Body) ->
    Type = case Body of <<"{\"", _/binary>> -> "json"; _ -> "octet-stream" end,
    ["Content-Type: application/", Type, "\r\nContent-Length: ", integer_to_list(byte_size(Body)), "\r\n"].
exchange(Method, Uri, Status, Body) ->
    #{method => bin(string:uppercase(atom_to_list(Method))), uri => Uri, status => Status, response_body => digest(Body)}.

noise(N, Size) -> element(1, rand:bytes_s(Size, rand:seed_s(exsss, {persistent_term:get(seed), N, 1}))).
word(N) -> << <<($a + B rem 26)>> || <<B>> <= noise(N, 7) >>.
path(N) -> bin(["/", word(N)]).
rotate(L) -> {A, B} = lists:split(persistent_term:get(seed) rem length(L), L), B ++ A.
cut(B, []) -> [B];
cut(B, [N | More]) -> <<Head:N/binary, Rest/binary>> = B, [Head | cut(Rest, More)].
bin(X) -> iolist_to_binary(X).
digest(X) -> #{bytes => iolist_size(X), sha256 => string:lowercase(binary:encode_hex(crypto:hash(sha256, X)))}.

json(M) when is_map(M) -> ["{", lists:join(",", [[json(K), ":", json(V)] || {K, V} <- lists:sort(maps:to_list(M))]), "}"];
json(L) when is_list(L) -> ["[", lists:join(",", [json(X) || X <- L]), "]"];
json(N) when is_integer(N) -> integer_to_list(N);
json(A) when is_atom(A) -> json(atom_to_binary(A));
json(B) -> [$", B, $"].
