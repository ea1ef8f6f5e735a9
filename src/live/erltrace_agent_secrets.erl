%% SPDX-License-Identifier: GPL-2.0-or-later
%% Keeps TLS keys and the distribution's own traffic out of a recording of sockets.
%%
%% The processes of ssl and of the distribution are left out whole, since session keys and the cookie pass only between
%% those. A private key also passes through whoever listens or accepts, so it is cut out of any record.
-module(erltrace_agent_secrets).
-export([new/1, note_keepers/1, is_keeper/2, is_of_keeper/2, encode/3]).
-export_type([secrets/0]).

-define(KEY_TYPES, ['RSAPrivateKey', 'DSAPrivateKey', 'ECPrivateKey', 'PrivateKeyInfo', 'EncryptedPrivateKeyInfo',
                    'OneAsymmetricKey', ed_pri]).
-define(PEM_MARK, "PRIVATE KEY-----").

%% The table has {Pid} for each process that keeps secrets. The pattern finds any encoded term that may hold a key.
-opaque secrets() :: {Keepers :: ets:tid(), Telltales :: binary:cp()} | none.

-spec new([atom()]) -> secrets().
new(Events) ->
    Telltales = [list_to_binary(?PEM_MARK) | [atom_to_binary(Type, latin1) || Type <- ?KEY_TYPES]],
    case lists:member(sockets, Events) of
        true -> {ets:new(erltrace_keepers, [public]), binary:compile_pattern(Telltales)};
        false -> none
    end.

%% Returns those that run now, which need not be traced at all.
-spec note_keepers(secrets()) -> [pid()].
note_keepers(none) ->
    [];
note_keepers({Keepers, _}) ->
    Ssl = [{application, Master} || Master <- [application_controller:get_master(ssl)], is_pid(Master)],
    Connections = lists:flatmap(fun erltrace_agent_targets:carriers/1, nodes(connected)),
    Acceptors = [Link || Kernel <- [whereis(net_kernel)], is_pid(Kernel), {links, Links} <- [process_info(Kernel, links)],
                         Link <- Links, Link =/= whereis(net_sup)],
    Pids = [Pid || Pid <- [whereis(auth) | Connections ++ Acceptors], is_pid(Pid)]
        ++ [Pid || {Pid, _} <- erltrace_agent_targets:members(Ssl, [])],
    ets:insert(Keepers, [{Pid} || Pid <- Pids]),
    Pids.

-spec is_keeper(secrets(), pid()) -> boolean().
is_keeper(none, _) -> false;
is_keeper({Keepers, _}, Pid) -> ets:member(Keepers, Pid).

%% Follows their births and exits too, so it must see every event.
-spec is_of_keeper(secrets(), tuple()) -> boolean().
is_of_keeper(none, _) ->
    false;
is_of_keeper({Keepers, _}, {trace_ts, Pid, spawned, Parent, Function, _}) ->
    (ets:member(Keepers, Parent) orelse Parent =:= whereis(net_kernel) orelse is_for_tls(Function))
        andalso ets:insert(Keepers, {Pid});
is_of_keeper({Keepers, _}, {trace_ts, Pid, exit, _, _}) ->
    ets:take(Keepers, Pid) =/= [];
is_of_keeper({Keepers, _}, {trace_ts, Parent, spawn, _, Function, _}) ->
    ets:member(Keepers, Parent) orelse is_for_tls(Function);
is_of_keeper({Keepers, _}, Event) ->
    ets:member(Keepers, element(2, Event)).

%% Before OTP 25, the process that encrypts is started by whoever connects.
-spec is_for_tls({module(), atom(), term()}) -> boolean().
is_for_tls({proc_lib, init_p, [_, Ancestors, _, _, Arguments]}) when length(Ancestors) >= 0, length(Arguments) >= 0 ->
    lists:member(ssl_sup, Ancestors) orelse lists:member(ssl_dist_sup, Ancestors)
        orelse lists:member(tls_sender, Arguments);
is_for_tls(_) ->
    false.

%% As erltrace_agent_terms:encode/2. Searching the bytes is quick, and spares nearly every record the walk.
-spec encode(secrets(), tuple(), pos_integer()) -> binary().
encode(none, Record, Size) ->
    erltrace_agent_terms:encode(Record, Size);
encode({_, Telltales}, Record, Size) ->
    Encoded = erltrace_agent_terms:encode(Record, Size),
    case binary:match(Encoded, Telltales) of
        nomatch -> Encoded;
        %% The copy is bounded in size, which a term that shares its parts is not.
        _ -> term_to_binary(without_keys(binary_to_term(Encoded)))
    end.

-spec without_keys(term()) -> term().
without_keys(Tuple) when tuple_size(Tuple) > 1 ->
    case lists:member(element(1, Tuple), ?KEY_TYPES) of
        true -> {element(1, Tuple), '$erltrace_secret'};
        false -> list_to_tuple(without_keys(tuple_to_list(Tuple)))
    end;
without_keys({Element}) ->
    {without_keys(Element)};
without_keys(?PEM_MARK ++ _) ->
    '$erltrace_secret';
without_keys([Head | Tail]) ->
    [without_keys(Head) | without_keys(Tail)];
without_keys(Map) when is_map(Map) ->
    maps:map(fun(_, Value) -> without_keys(Value) end, Map);
without_keys(Binary) when is_binary(Binary) ->
    case binary:match(Binary, list_to_binary(?PEM_MARK)) of
        nomatch -> Binary;
        _ -> '$erltrace_secret'
    end;
without_keys(Fun) when is_function(Fun) ->
    {env, Captured} = erlang:fun_info(Fun, env),
    case without_keys(Captured) of
        Captured -> Fun;
        _ -> '$erltrace_secret'
    end;
without_keys(Other) ->
    Other.
