#!/usr/bin/env escript
%% SPDX-License-Identifier: GPL-2.0-or-later
%% Records the traces of this folder with fprof, into the current one.
-module(record).
-mode(compile).
-export([main/1, init/1, handle_call/3]).

main(_) ->
    work(),
    fprof:apply(fun work/0, [], [{file, "recursion.trace"}]),
    compress("recursion.trace"),

    {ok, Server} = gen_server:start(?MODULE, [], []),
    ask(Server),
    ok = fprof:trace([start, {procs, [Server]}, {file, "hibernation.trace"}]),
    [ask(Server) || _ <- [1, 2, 3]],
    ok = fprof:trace(stop),
    compress("hibernation.trace").

work() ->
    Sum = walk({{{nil, 1, nil}, 2, nil}, 3, {{nil, 4, nil}, 5, {nil, 6, nil}}}, 0),
    Flat = lists:flatten([[a, [b]], c, [[d], Sum]]),
    {Flat, visit(7)}.

%% It calls itself once in the body and once in tail position, as lists:flatten/1 does.
walk(nil, Sum) -> Sum;
walk({Left, Value, Right}, Sum) -> walk(Right, visit(Value) + walk(Left, Sum)).

visit(Value) -> erlang:phash2(binary:copy(<<Value>>, 3000)).

init([]) -> {ok, []}.
handle_call(ask, _, State) -> {reply, ok, State, hibernate}.

%% The pause lets the server fall asleep.
ask(Server) -> gen_server:call(Server, ask), timer:sleep(50).

compress(Name) ->
    {ok, Bytes} = file:read_file(Name),
    ok = file:write_file(Name ++ ".gz", zlib:gzip(Bytes)),
    ok = file:delete(Name).
