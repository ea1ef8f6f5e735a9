%% SPDX-License-Identifier: GPL-2.0-or-later
%% Connects to the node as a hidden node, or tells the user what may be in the way.
-module(erltrace_connection).
-export([open/1]).

-spec open(#{string() => string()}) -> node().
open(#{"node" := Name, "cookie-file" := CookieFile}) ->
    Cookie = cookie(CookieFile),
    [Short, Host] = split_name(Name),
    Node = list_to_atom(Name),
    Own = list_to_atom(lists:concat([erltrace_, os:getpid(), "_", rand:uniform(1000000), "@", Host])),
    {ok, _} = net_kernel:start([Own, case lists:member($., Host) of true -> longnames; false -> shortnames end]),
    erlang:set_cookie(Node, Cookie),
    net_kernel:hidden_connect_node(Node) =:= true orelse explain_refusal(Name, Short, Host),
    Node.

-spec split_name(string()) -> [string()].
split_name(Name) ->
    case re:run(Name, "^([\\w-]{1,100})@([\\w.-]{1,120})$", [unicode, dollar_endonly, {capture, [1, 2], list}]) of
        {match, Parts} -> Parts;
        nomatch -> fail("\"~ts\" is no node name; write it as app@host", [Name])
    end.

-spec explain_refusal(string(), string(), string()) -> no_return().
explain_refusal(Name, Short, Host) ->
    case erl_epmd:names(Host) of
        {ok, Names} ->
            lists:keymember(Short, 1, Names) orelse
                fail("unknown node ~ts: epmd on ~ts lists only [~ts]",
                     [Name, Host, lists:join(", ", [N || {N, _} <- Names])]),
            fail("~ts refused the connection: the cookie is wrong, that is not its exact name, "
                 "or its release is too old for OTP ~s", [Name, erlang:system_info(otp_release)]);
        {error, Reason} ->
            fail("unknown node ~ts: no epmd answers on ~ts (~p)", [Name, Host, Reason])
    end.

-spec cookie(string()) -> atom().
cookie("~/" ++ Path) -> cookie(filename:join(os:getenv("HOME", "/"), Path));
cookie(File) ->
    case file:read_file(File) of
        {ok, Text} ->
            case re:run(Text, "^\\s*([ -~]{1,255}?)\\s*$", [{capture, all_but_first, list}]) of
                {match, [Cookie]} -> list_to_atom(Cookie);
                nomatch -> fail("~ts does not hold a cookie: one line of up to 255 characters", [File])
            end;
        {error, Reason} ->
            fail("cannot read the cookie file ~ts: ~ts", [File, file:format_error(Reason)])
    end.

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).
