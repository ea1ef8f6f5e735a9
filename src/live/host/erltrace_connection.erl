%% SPDX-License-Identifier: GPL-2.0-or-later
%% Connects to nodes as a hidden node, or tells the user what may be in the way.
-module(erltrace_connection).
-export([target/2, open/2]).
-export_type([target/0]).

%% A node's full name, and what a message puts after the word "node" for it. A word without an @ may be a cookie that
%% was typed in the wrong place, so that is never shown.
-type target() :: {Name :: string(), Shown :: string()}.

%%% Names

%% Naming is "name" or "sname" for a word that a release's VM has after that flag, and empty for one of the user's.
-spec target(string(), Naming :: string()) -> target().
target("", _) ->
    fail("an empty text is no node name; write it as app@host", []);
target(Word, Naming) ->
    case {lists:member($@, Word), Naming} of
        {true, _} -> {Word, " " ++ Word};
        {false, ""} -> {Word ++ "@" ++ own_host(""), ""};
        {false, _} -> target(Word ++ "@" ++ own_host(Naming), Naming)
    end.

%% This host's name, as the system has it or as a VM takes it under that flag. Under -name a VM reads resolv.conf as it
%% boots, and a domain from there comes before the one that looking up the host gives.
-spec own_host(string()) -> string().
own_host("") ->
    {ok, Host} = inet:gethostname(),
    Host;
own_host("sname") ->
    inet_db:gethostname();
own_host("name") ->
    LookedUp = net_adm:localhost(),
    inet_db:set_domain(""),
    inet_config:do_load_resolv(os:type(), longnames),
    case inet_db:res_option(domain) of
        "" -> LookedUp;
        Domain -> own_host("") ++ "." ++ Domain
    end.

-spec split_name(target()) -> [string()].
split_name({Name, Shown}) ->
    case re:run(Name, "^([\\w-]{1,100})@([\\w.:-]{1,120})$", [unicode, dollar_endonly, {capture, [1, 2], list}]) of
        {match, Parts} -> Parts;
        nomatch -> fail("what was given for the node~ts is no node name; write it as app@host", [Shown])
    end.

-spec domain(string()) -> longnames | shortnames.
domain(Host) ->
    case lists:member($., Host) of true -> longnames; false -> shortnames end.

%%% Connecting

%% The cookies are tried in their order.
-spec open(target(), [atom()]) -> node().
open({Name, Shown} = Target, Cookies) ->
    [Short, Host] = split_name(Target),
    Node = list_to_atom(Name),
    case atom_to_list(node()) of
        "nonode@nohost" -> start_distribution(Host);
        Own -> check_own_name(Own, Shown, Host)
    end,
    Connects = fun(Cookie) -> erlang:set_cookie(Node, Cookie), net_kernel:hidden_connect_node(Node) =:= true end,
    lists:any(Connects, Cookies) orelse explain_refusal(Shown, Short, Host),
    adopt_tick_time(Node),
    Node.

%% The first node has decided which kind of name we have. A name that we did not choose may be the very node's.
-spec check_own_name(string(), string(), string()) -> true.
check_own_name(Own, Shown, Host) ->
    lists:prefix(own_prefix(), Own) orelse
        fail("the script that starts Erlang gives each VM a name, so ours cannot attach; name another with --escript",
             []),
    domain(Host) =:= domain(Own) orelse
        fail("the node~ts cannot be reached beside the first: one has a long name and the other a short one", [Shown]).

-spec own_prefix() -> string().
own_prefix() -> "erltrace_" ++ os:getpid() ++ "_".

%%% The transport
%%
%% OTP takes it only from the VM's flags, which helper_flags.c has put together. So the flags say what is in effect,
%% and the options may not.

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
    check_module(flag(proto_dist, "inet_tcp") ++ "_dist"),
    check_module(flag(epmd_module, "erl_epmd")),
    Own = list_to_atom(lists:concat([own_prefix(), rand:uniform(1000000), "@", Host])),
    Domain = domain(Host),
    Ticks = min(4 * application:get_env(kernel, net_ticktime, 60), 1000),
    case {net_kernel:start(Own, #{name_domain => Domain, net_tickintensity => Ticks}), flag(ssl_dist_optfile, "")} of
        {{ok, _}, _} -> ok;
        %% The reason is not shown, since it could quote a key's password.
        {_, ""} -> fail("Erlang's distribution does not start here; check ERL_FLAGS", []);
        {_, File} -> fail("~ts is no file of TLS options; it should hold [{client, [Option, ...]}].", [File])
    end.

-spec check_module(string()) -> true.
check_module(Module) ->
    code:which(list_to_atom(Module)) =/= non_existing orelse
        fail("the transport needs the module ~ts; give its folder as ERL_FLAGS=\"-pa FOLDER\"", [Module]).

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
explain_refusal(Shown, Short, Host) ->
    Finder = flag(epmd_module, "erl_epmd"),
    Finder =:= "erl_epmd" orelse
        fail("cannot connect to the node~ts: the module ~ts does not find it, or the cookie or the name is wrong",
             [Shown, Finder]),
    Address = address(Shown, Host),
    Port = case string:to_integer(flag(erl_epmd_port, "")) of
               {Given, ""} -> Given;
               _ -> ask_epmd(Shown, Short, Host, Address)
           end,
    case gen_tcp:connect(Address, Port, [], 5000) of
        {ok, Socket} -> gen_tcp:close(Socket);
        {error, Reason} ->
            fail("cannot reach the node~ts on port ~b of ~s (~s). ~s",
                 [Shown, Port, inet:ntoa(Address), inet:format_error(Reason), family_hint()])
    end,
    fail("the node~ts refused the connection: the cookie is wrong, that is not its exact name, "
         "its release is too old for OTP ~s, or ~s", [Shown, erlang:system_info(otp_release), tls_hint()]).

-spec address(string(), string()) -> inet:ip_address().
address(Shown, Host) ->
    case inet:getaddr(Host, family()) of
        {ok, Address} -> Address;
        {error, _} ->
            fail("unknown node~ts: ~ts has no ~s address. ~s",
                 [Shown, Host, case family() of inet -> "IPv4"; inet6 -> "IPv6" end, family_hint()])
    end.

-spec ask_epmd(string(), string(), string(), inet:ip_address()) -> non_neg_integer().
ask_epmd(Shown, Short, Host, Address) ->
    Hint = "If the node runs without epmd, give its port with --dist-port.",
    case erl_epmd:names(Address) of
        {ok, Names} ->
            lists:keymember(Short, 1, Names) orelse
                fail("unknown node~ts: epmd on ~ts lists only [~ts]. ~s",
                     [Shown, Host, lists:join(", ", [N || {N, _} <- Names]), Hint]),
            proplists:get_value(Short, Names);
        {error, Reason} ->
            fail("unknown node~ts: no epmd answers on ~ts (~p). ~s ~s", [Shown, Host, Reason, Hint, family_hint()])
    end.

-spec family_hint() -> string().
family_hint() ->
    case family() of
        inet -> "If it uses IPv6, set --ipv6.";
        inet6 -> "If it uses IPv4, leave out --ipv6."
    end.

-spec tls_hint() -> string().
tls_hint() ->
    case uses_tls() andalso flag(ssl_dist_optfile, flag(ssl_dist_opt, "")) =/= "" of
        false -> "it uses TLS, which needs --tls-options";
        true -> "TLS failed: the node does not use it, or the client's options or certificates do not suit it"
    end.

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).
