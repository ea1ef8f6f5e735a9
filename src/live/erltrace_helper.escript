%% SPDX-License-Identifier: GPL-2.0-or-later
%%! -noinput +B +fnu -hidden -nocookie -dist_listen false -start_epmd false -kernel logger_level none
%% Attaches to a node, runs erltrace_agent there, and writes its events as trace records.
%% Each argument is name=value, with a name from options.c. It ends when its standard input closes.
-module(erltrace_helper).
-mode(compile).
-export([main/1]).

%% The rest of the helper, in source files beside this one, so that any release of OTP can run it.
%% A part that meets a mistake throws {failure, Text}, and Text is shown to the user.
-define(PARTS, ["erltrace_job", "erltrace_connection", "erltrace_loader", "erltrace_relay"]).

-spec main([string()]) -> no_return().
main(Arguments) ->
    try capture(Arguments) of
        ok -> halt(0)
    catch
        throw:{failure, Text} -> complain(Text);
        %% The reason itself could hold the cookie.
        _:_:Stack -> complain(io_lib:format("the helper failed in ~p", [[{M, F} || {M, F, _, _} <- Stack]]))
    end.

-spec complain(unicode:chardata()) -> no_return().
complain(Text) ->
    ok = io:setopts(standard_error, [{encoding, unicode}]),
    io:format(standard_error, "erltrace: ~ts~n", [Text]),
    halt(1).

-spec capture([string()]) -> ok.
capture(Arguments) ->
    Folder = filename:dirname(escript:script_name()),
    lists:foreach(fun(Part) -> load(filename:join(Folder, Part)) end, ?PARTS),
    Options = maps:from_list([list_to_tuple(string:split(Argument, "=")) || Argument <- Arguments]),
    Job = erltrace_job:parse(Options),
    process_flag(trap_exit, true),
    Output = open_port({fd, 0, 1}, [binary, eof]),
    Node = erltrace_connection:open(Options),
    erltrace_relay:run(Output, erltrace_loader:start_agent(Node, Folder, Job#{helper => self()})).

%% Optimizing would take longer than it could ever save.
-spec load(string()) -> term().
load(Path) ->
    case compile:noenv_file(Path, [binary, no_copt, no_ssa_opt]) of
        {ok, Module, Code} -> code:load_binary(Module, Path, Code);
        _ -> throw({failure, io_lib:format("~ts.erl is missing or damaged; install erltrace again", [Path])})
    end.
