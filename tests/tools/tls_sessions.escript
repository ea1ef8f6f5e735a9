#!/usr/bin/env escript
%% tls_sessions.escript FOLDER: makes TLS connections on loopback in each way that passes secrets between processes. It
%% takes those secrets from ssl's own state, and writes each to FOLDER/secrets as a line of its kind and bytes in hex.
-mode(compile).

main([Folder]) ->
    {ok, _} = application:ensure_all_started(ssl),
    logger:set_primary_config(level, error),
    Scenes = [{'tlsv1.2', {rsa, 2048, 65537}, pem, [], [{reuse_sessions, save}]},
              {'tlsv1.2', {namedCurve, secp256r1}, term, [], []},
              {'tlsv1.3', {namedCurve, secp256r1}, pem, [{session_tickets, stateless}], [{session_tickets, auto}]},
              {'tlsv1.3', {namedCurve, secp384r1}, term, [{session_tickets, stateful}], [{session_tickets, manual}]}],
    Secrets = lists:append([scene(Folder, Scene) || Scene <- Scenes]),
    Lines = [[atom_to_list(Kind), " ", binary:encode_hex(Bytes), "\n"]
             || {Kind, Bytes} <- lists:usort(Secrets), not lists:member({public, Bytes}, Secrets)],
    ok = file:write_file(filename:join(Folder, "secrets"), Lines, [raw]).

scene(Folder, {Version, KeyKind, Form, ServerOptions, ClientOptions}) ->
    Chain = [{key, KeyKind}, {digest, sha256}],
    Config = public_key:pkix_test_data(#{root => Chain, peer => Chain}),
    {Type, Encoded} = proplists:get_value(key, Config),
    File = filename:join(Folder, lists:concat([Version, ".pem"])),
    Pem = public_key:pem_encode([{Type, Encoded, not_encrypted}]),
    ok = file:write_file(File, Pem),
    Key = case Form of pem -> {keyfile, File}; term -> {key, {Type, Encoded}} end,
    Common = [binary, {active, false}, {versions, [Version]}, {keep_secrets, true}],
    {ok, Listener} =
        ssl:listen(0, [{ip, {127, 0, 0, 1}}, Key | lists:keydelete(key, 1, Config)] ++ Common ++ ServerOptions),
    Connect = fun(More) -> connect(Version, Listener, [{verify, verify_none} | More ++ Common ++ ClientOptions]) end,
    First = Connect([]),
    Tickets = [Ticket || _ <- [first], {ssl, session_ticket, Ticket} <- [receive Any -> Any after 0 -> none end]],
    Second = Connect([{use_ticket, Tickets} || Tickets =/= []]),
    [{pem, lists:nth(3, binary:split(Pem, <<"\n">>, [global]))} | of_key(public_key:der_decode(Type, Encoded))]
        ++ [{psk, Psk} || #{psk := Psk} <- Tickets] ++ First ++ Second.

%% The external format has an integer's least significant byte first.
of_key(Key) when element(1, Key) =:= 'RSAPrivateKey' ->
    [{key, binary:encode_unsigned(element(5, Key), Order)} || Order <- [big, little]];
of_key(Key) ->
    [{key, element(3, Key)}].

connect(Version, Listener, Options) ->
    {ok, {Address, Port}} = ssl:sockname(Listener),
    Main = self(),
    spawn_link(fun() ->
                   {ok, Accepted} = ssl:transport_accept(Listener),
                   {ok, Socket} = ssl:handshake(Accepted),
                   ok = ssl:controlling_process(Socket, Main),
                   Main ! {accepted, Socket}
               end),
    {ok, Client} = ssl:connect(Address, Port, Options),
    Server = receive {accepted, Socket} -> Socket end,
    Before = talk(Client, Server),
    ok = case Version of 'tlsv1.2' -> ssl:renegotiate(Client); 'tlsv1.3' -> ssl:update_keys(Client, read_write) end,
    After = talk(Client, Server),
    ok = ssl:close(Client),
    Before ++ After.

talk(Client, Server) ->
    [begin ok = ssl:send(From, <<"hello">>), {ok, _} = ssl:recv(To, 5) end
     || {From, To} <- [{Client, Server}, {Server, Client}]],
    of_socket(Client) ++ of_socket(Server).

%% All binaries of a connection's parameters and ciphers are secret, but for the two that are sent in clear.
of_socket(Socket) ->
    {ok, Facts} = ssl:connection_information(Socket, [client_random, server_random, keylog]),
    States = [sys:get_state(Pid) || Pid <- parts(fun erlang:is_pid/1, Socket),
                                    element(1, proc_lib:translate_initial_call(Pid)) =/= tls_server_session_ticket],
    IsRecord = fun(Term) -> is_tuple(Term) andalso lists:member(element(1, erlang:append_element(Term, none)),
                                                                [security_parameters, cipher_state]) end,
    [{session, Bytes} || Bytes <- parts(fun erlang:is_binary/1, parts(IsRecord, States)), byte_size(Bytes) >= 12,
                         binary:decode_unsigned(Bytes) > 0]
        ++ [{public, Random} || {Name, Random} <- Facts, Name =/= keylog]
        ++ [{keylog, list_to_binary(lists:last(string:lexemes(pass_on(lists:flatten(Line)), " ")))}
            || {keylog, Lines} <- Facts, Line <- Lines].

%% A program sends such a line to whoever writes the log.
pass_on(Line) -> self() ! {line, Line}, receive {line, Line} -> Line end.

parts(IsWanted, Term) ->
    case IsWanted(Term) of
        true -> [Term];
        false when is_tuple(Term) -> parts(IsWanted, tuple_to_list(Term));
        false when is_map(Term) -> parts(IsWanted, maps:values(Term));
        false when is_list(Term), Term =/= [] -> parts(IsWanted, hd(Term)) ++ parts(IsWanted, tl(Term));
        false -> []
    end.
