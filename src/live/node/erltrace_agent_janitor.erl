%% SPDX-License-Identifier: GPL-2.0-or-later
%% Removes the agent's code at the end. A killed guard runs no `after`: its other processes die with it, but its
%% patterns would stay, so the janitor removes those too.
-module(erltrace_agent_janitor).
-export([run/0, ensure/3]).

%% The guard is the only process that it is linked to. The purge is a tail call, so it does not kill its caller.
-spec run() -> boolean().
run() ->
    process_flag(trap_exit, true),
    wait(fun() -> ok end),
    %% On the node, this is the module that holds the whole agent. A VM that is stopping may have no code server.
    is_boolean(catch code:delete(?MODULE)) andalso code:purge(?MODULE).

-spec wait(fun(() -> term())) -> term().
wait(Undo) ->
    receive
        {undo, Next} -> wait(Next);
        leave -> ok;
        {'EXIT', _, _} -> Undo()
    end.

%% As `try Do() after Undo() end`, but Undo also runs if the caller is killed.
-spec ensure(pid(), fun(() -> Result), fun(() -> term())) -> Result.
ensure(Janitor, Do, Undo) ->
    Janitor ! {undo, Undo},
    try
        Do()
    after
        Undo(),
        Janitor ! {undo, fun() -> ok end}
    end.
