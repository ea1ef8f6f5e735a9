#!/usr/bin/env escript
%% SPDX-License-Identifier: GPL-2.0-or-later
%%
%% Puts one of OTP's own systems under load, to be recorded for `against_takes`.
%%
%%     erltrace record -o mnesia.trace -- escript otp_load.escript mnesia|inets EMPTY_FOLDER
-mode(compile).

main(["mnesia", Folder]) ->
    ok = application:set_env(mnesia, dir, Folder),
    ok = mnesia:create_schema([node()]),
    ok = mnesia:start(),
    {atomic, ok} = mnesia:create_table(account, [{disc_copies, [node()]}]),
    {atomic, ok} = mnesia:create_table(journal, [{disc_only_copies, [node()]}]),
    clients(fun transaction/0);
main(["inets", Folder]) ->
    ok = inets:start(),
    ok = file:write_file(filename:join(Folder, "page"), lists:duplicate(500, $x)),
    {ok, Server} = inets:start(httpd, [{port, 0}, {bind_address, {127, 0, 0, 1}},
                                       {server_name, "load"}, {server_root, Folder},
                                       {document_root, Folder}]),
    [{port, Port}] = httpd:info(Server, [port]),
    Url = "http://127.0.0.1:" ++ integer_to_list(Port) ++ "/page",
    clients(fun() -> {ok, _} = httpc:request(Url) end).

clients(Step) ->
    Client = fun() -> [{Step(), timer:sleep(rand:uniform(10))} || _ <- lists:seq(1, 80)] end,
    [receive {'DOWN', Ref, _, _, normal} -> ok end
     || {_, Ref} <- [spawn_monitor(Client) || _ <- lists:seq(1, 8)]].

transaction() ->
    Key = rand:uniform(20),
    {atomic, ok} = mnesia:sync_transaction(fun() ->
                                               Old = mnesia:read(account, Key, write),
                                               mnesia:write({account, Key, length(Old)}),
                                               mnesia:write({journal, Key, now})
                                           end),
    Key =:= 1 andalso mnesia:dump_log(),
    Key =:= 2 andalso mnesia:sync_log().
