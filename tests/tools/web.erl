%% A small site for OTP's own web server, inets, over TLS. /price?N asks a server for 100 div N.
-module(web).
-behaviour(gen_server).
-export([start/1, do/1, init/1, handle_call/3, handle_cast/2]).
-include_lib("inets/include/httpd.hrl").

%% Returns the port, and the private key as DER.
start(Folder) ->
    {ok, _} = application:ensure_all_started(inets),
    {ok, _} = application:ensure_all_started(ssl),
    {ok, _} = gen_server:start({local, prices}, ?MODULE, [], []),
    Key = [{key, {namedCurve, secp256r1}}, {digest, sha256}],
    Chain = #{root => Key, peer => Key},
    #{server_config := Tls} = public_key:pkix_test_data(#{server_chain => Chain, client_chain => Chain}),
    {key, {_, Der}} = lists:keyfind(key, 1, Tls),
    {ok, Server} = inets:start(httpd, [{port, 0}, {bind_address, {127, 0, 0, 1}}, {server_name, "shop"},
                                       {server_root, Folder}, {document_root, Folder}, {modules, [?MODULE]},
                                       {socket_type, {ssl, [Option || {Name, _} = Option <- Tls, Name =/= cacerts]}}]),
    [{port, Port}] = httpd:info(Server, [port]),
    {Port, binary_to_list(Der)}.

do(#mod{request_uri = "/price?" ++ Count}) ->
    Price = integer_to_list(gen_server:call(prices, {price, list_to_integer(Count)})),
    {proceed, [{response, {response, [{code, 200}, {content_length, integer_to_list(length(Price))}], Price}}]}.

init([]) -> {ok, none}.

handle_call({price, Count}, _, State) -> {reply, 100 div Count, State}.

handle_cast(_, State) -> {noreply, State}.
