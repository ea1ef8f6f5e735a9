%% SPDX-License-Identifier: GPL-2.0-or-later
%% Connects to nodes as a hidden node, or tells the user what may be in the way.
-module(erltrace_connection).
-export([open/2]).

-spec open(string(), atom()) -> node().
open(Name, Cookie) ->
    [Short, Host] = split_name(Name),
    Node = list_to_atom(Name),
    case is_alive() of
        false -> check_flags(), start_distribution(Host);
        true -> check_domain(Name, Host)
    end,
    erlang:set_cookie(Node, Cookie),
    net_kernel:hidden_connect_node(Node) =:= true orelse explain_refusal(Name, Short, Host),
    adopt_tick_time(Node),
    Node.

-spec domain(string()) -> longnames | shortnames.
domain(Host) ->
    case lists:member($., Host) of true -> longnames; false -> shortnames end.

%% The first node has decided which kind of name we have ourselves.
-spec check_domain(string(), string()) -> true.
check_domain(Name, Host) ->
    domain(Host) =:= domain(atom_to_list(node())) orelse
        fail("~ts cannot be reached beside the first node: one has a long name and the other a short one", [Name]).

-spec split_name(string()) -> [string()].
split_name(Name) ->
    case re:run(Name, "^([\\w-]{1,100})@([\\w.:-]{1,120})$", [unicode, dollar_endonly, {capture, [1, 2], list}]) of
        {match, Parts} -> Parts;
        nomatch -> fail("\"~ts\" is no node name; write it as app@host", [Name])
    end.

%%% The transport
%%
%% OTP takes it only from the VM's flags. Those come from the user's ERL_FLAGS, or from our options
%% by way of helper.c. So the flags say what is in effect, and the options may not.

%% OTP would pass over a flag that is given twice, without a word.
-spec check_flags() -> ok.
check_flags() ->
    lists:foreach(
      fun({Flag, Option}) ->
          case init:get_argument(Flag) of
              {ok, [_, _ | _]} -> fail("ERL_FLAGS or its like sets -~s, and so does ~s; use one", [Flag, Option]);
              _ -> ok
          end
      end,
      [{proto_dist, "--ipv6 or --tls-options"}, {ssl_dist_optfile, "--tls-options"}, {erl_epmd_port, "--dist-port"}]).

-spec flag(atom(), string()) -> string().
flag(Flag, Default) ->
    case init:get_argument(Flag) of
        {ok, [[Value | _] | _]} -> Value;
        _ -> Default
    end.

-spec uses_tls() -> boolean().
uses_tls() -> lists:suffix("_tls", flag(proto_dist, "inet_tcp")).

-spec family() -> inet | inet6.
family() ->
    case flag(proto_dist, "inet_tcp") of
        "inet6" ++ _ -> inet6;
        _ -> inet
    end.

%% A node drops a peer that is silent for its net_ticktime, which we cannot know yet and which may be one
%% second. So we tick four times a second, as far as OTP allows.
-spec start_distribution(string()) -> ok.
start_distribution(Host) ->
    uses_tls() andalso code:which(inet_tls_dist) =:= non_existing andalso
        fail("TLS needs OTP's ssl application. On Debian or Ubuntu, install erlang-ssl", []),
    Own = list_to_atom(lists:concat([erltrace_, os:getpid(), "_", rand:uniform(1000000), "@", Host])),
    Domain = domain(Host),
    Ticks = min(4 * application:get_env(kernel, net_ticktime, 60), 1000),
    case {net_kernel:start(Own, #{name_domain => Domain, net_tickintensity => Ticks}), flag(ssl_dist_optfile, "")} of
        {{ok, _}, _} -> ok;
        %% The reason is not shown, since it could quote a key's password.
        {_, ""} -> fail("Erlang's distribution does not start here; check ERL_FLAGS", []);
        {_, File} -> fail("~ts is no file of TLS options; it should hold [{client, [Option, ...]}].", [File])
    end.

%% A node with a longer net_ticktime than ours ticks too seldom for us, and we would drop it.
-spec adopt_tick_time(node()) -> term().
adopt_tick_time(Node) ->
    Theirs = case erpc:call(Node, net_kernel, get_net_ticktime, []) of
                 {ongoing_change_to, Seconds} -> Seconds;
                 Seconds -> Seconds
             end,
    Theirs > net_kernel:get_net_ticktime() andalso net_kernel:set_net_ticktime(Theirs, 0).

%%% Why there is no connection

%% OTP gives no reason, so we repeat its steps to see which one fails.
-spec explain_refusal(string(), string(), string()) -> no_return().
explain_refusal(Name, Short, Host) ->
    Address = address(Name, Host),
    Port = case string:to_integer(flag(erl_epmd_port, "")) of
               {Given, ""} -> Given;
               _ -> ask_epmd(Name, Short, Host, Address)
           end,
    case gen_tcp:connect(Address, Port, [], 5000) of
        {ok, Socket} -> gen_tcp:close(Socket);
        {error, Reason} ->
            fail("cannot reach ~ts on port ~b of ~s (~s). ~s",
                 [Name, Port, inet:ntoa(Address), inet:format_error(Reason), family_hint()])
    end,
    fail("~ts refused the connection: the cookie is wrong, that is not its exact name, "
         "its release is too old for OTP ~s, or ~s", [Name, erlang:system_info(otp_release), tls_hint()]).

-spec address(string(), string()) -> inet:ip_address().
address(Name, Host) ->
    case inet:getaddr(Host, family()) of
        {ok, Address} -> Address;
        {error, _} ->
            fail("unknown node ~ts: ~ts has no ~s address. ~s",
                 [Name, Host, case family() of inet -> "IPv4"; inet6 -> "IPv6" end, family_hint()])
    end.

-spec ask_epmd(string(), string(), string(), inet:ip_address()) -> non_neg_integer().
ask_epmd(Name, Short, Host, Address) ->
    Hint = "If the node runs without epmd, give its port with --dist-port.",
    case erl_epmd:names(Address) of
        {ok, Names} ->
            lists:keymember(Short, 1, Names) orelse
                fail("unknown node ~ts: epmd on ~ts lists only [~ts]. ~s",
                     [Name, Host, lists:join(", ", [N || {N, _} <- Names]), Hint]),
            proplists:get_value(Short, Names);
        {error, Reason} ->
            fail("unknown node ~ts: no epmd answers on ~ts (~p). ~s ~s", [Name, Host, Reason, Hint, family_hint()])
    end.

-spec family_hint() -> string().
family_hint() ->
    case family() of
        inet -> "If it uses IPv6, set --ipv6.";
        inet6 -> "If it uses IPv4, leave out --ipv6."
    end.

-spec tls_hint() -> string().
tls_hint() ->
    case uses_tls() of
        false -> "it uses TLS, which needs --tls-options";
        true -> "TLS failed: the node does not use it, or the client's options or certificates do not suit it"
    end.

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).
