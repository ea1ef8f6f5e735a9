%% SPDX-License-Identifier: GPL-2.0-or-later
%% Attaches to nodes and runs erltrace_agent there. helper.c starts it, and gives its VM the flags that it needs.
%% Each argument is name=value, as job.c and helper.c write them. Its standard input and output are the channel of
%% channel.h, and it ends when that closes. A packet with a cookie comes first.
-module(erltrace_helper).
%% Loading the compiler would take longer than all the rest of its start.
-mode(interpret).
-export([main/1]).

%% The VM ends with 0 or 1 by itself after some signals and crashes, so helper.c trusts only these two.
-define(ENDED_WELL, 10).
-define(FAILED_AND_SAID_SO, 11).

%% A part of the helper that meets a mistake throws {failure, Text}, and Text is shown to the user.
-spec main([string()]) -> no_return().
main(Arguments) ->
    %% The VM's orderly shutdown would look to us like a lost connection.
    os:set_signal(sigterm, default),
    try run(Arguments) of
        ok -> halt(?ENDED_WELL)
    catch
        throw:{failure, Text} -> complain(Text, ?FAILED_AND_SAID_SO);
        %% The reason itself could hold the cookie.
        _:_:Stack -> complain(io_lib:format("the helper failed in ~p", [[{M, F} || {M, F, _, _} <- Stack]]), 1)
    end.

-spec complain(unicode:chardata(), pos_integer()) -> no_return().
complain(Text, Status) ->
    ok = io:setopts(standard_error, [{encoding, unicode}]),
    io:format(standard_error, "erltrace: ~ts~n", [Text]),
    halt(Status).

-spec run([string()]) -> ok.
run(Arguments) ->
    Folder = filename:dirname(escript:script_name()),
    Script = filename:join(Folder, "erltrace_code.script"),
    case file:script(Script) of
        {ok, #{load_helper := Load}} -> Load(Folder);
        {error, _} -> throw({failure, [Script, " is missing or damaged; install erltrace again"]})
    end,
    Options = maps:from_list([list_to_tuple(string:split(Argument, "=")) || Argument <- Arguments]),
    process_flag(trap_exit, true),
    erltrace_nodes:run(open_port({fd, 0, 1}, [binary, eof, {packet, 4}]), Folder, Options).
