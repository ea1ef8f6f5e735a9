%% SPDX-License-Identifier: GPL-2.0-or-later
%% A killed guard runs no `after`. Its other processes die with it, but its patterns and the code would stay.
%% The janitor removes those. Either way it ends when the code is purged.
-module(erltrace_agent_janitor).
-export([run/0, ensure/3]).

%% The guard is the only process that it is linked to.
-spec run() -> boolean().
run() ->
    process_flag(trap_exit, true),
    wait(fun() -> ok end),
    %% On the node, this is the module that holds the whole agent.
    code:delete(?MODULE),
    code:purge(?MODULE).

-spec wait(fun(() -> term())) -> term().
wait(Undo) ->
    receive
        {undo, Next} -> wait(Next);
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
