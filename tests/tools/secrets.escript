#!/usr/bin/env escript
%%! -sname secrets@localhost -dist_listen false -start_epmd false -kernel logger_level none
%% Records a real node while it handles a secret, and prints the secret's bytes in hex, a part on each line.
%%   secrets.escript cookie FILE COOKIE    the auth server is asked for the cookie, as when a node connects
%%   secrets.escript tls FILE              a TLS server with an RSA key and an elliptic one accepts a client on loopback
-mode(compile).

main(["cookie", File, Cookie]) ->
    erlang:set_cookie(list_to_atom(Cookie)),
    record(File, fun() -> auth:get_cookie(other@localhost) end),
    print([list_to_binary(Cookie)]);
main(["tls", File]) ->
    {ok, _} = application:ensure_all_started(ssl),
    Configs = [config({rsa, 2048, 65537}), config({namedCurve, secp256r1})],
    record(File, fun() -> lists:foreach(fun handshake/1, Configs) end),
    print(lists:append([secrets(proplists:get_value(key, Config)) || Config <- Configs])).

config(Key) ->
    public_key:pkix_test_data(#{root => [{key, Key}, {digest, sha256}], peer => [{key, Key}, {digest, sha256}]}).

handshake(Config) ->
    {ok, Listener} = ssl:listen(0, [{ip, {127, 0, 0, 1}} | Config]),
    {ok, {Address, Port}} = ssl:sockname(Listener),
    spawn_link(fun() -> {ok, _} = ssl:connect(Address, Port, [{verify, verify_none}]), timer:sleep(infinity) end),
    {ok, Socket} = ssl:transport_accept(Listener),
    {ok, _} = ssl:handshake(Socket).

%% The external format has an integer's least significant byte first.
secrets({'RSAPrivateKey' = Type, Encoded}) ->
    [_, _, _, _ | Numbers] = tuple_to_list(public_key:der_decode(Type, Encoded)),
    [Encoded | [binary:encode_unsigned(Number, little) || Number <- Numbers, is_integer(Number)]];
secrets({'ECPrivateKey' = Type, Encoded}) ->
    [element(3, public_key:der_decode(Type, Encoded))].

%% The calls of public_key are traced too, since those have the key decoded into numbers.
record(File, Work) ->
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    {ok, _} = dbg:p(all, [timestamp, send, 'receive', procs, call]),
    {ok, _} = dbg:tp(public_key, sign, []),
    Work(),
    ok = dbg:flush_trace_port(),
    dbg:stop().

print(Secrets) -> [io:format("~s~n", [binary:encode_hex(Secret)]) || Secret <- Secrets].
