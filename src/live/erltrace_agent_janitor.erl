%% SPDX-License-Identifier: GPL-2.0-or-later
%% A killed guard runs no `after`. Its other processes die with it, but its patterns and the modules would stay.
%% The janitor removes those. If all goes well, it ends when the guard purges this module.
-module(erltrace_agent_janitor).
-export([run/1, ensure/3]).

%% The guard is the only process that it is linked to.
-spec run([module()]) -> ok.
run(Modules) ->
    process_flag(trap_exit, true),
    wait(Modules, fun() -> ok end).

-spec wait([module()], fun(() -> term())) -> ok.
wait(Modules, Undo) ->
    receive
        {undo, Next} ->
            wait(Modules, Next);
        {'EXIT', _, _} ->
            Undo(),
            %% Purging this module ends this process, so it comes last.
            [code:delete(Module) andalso code:purge(Module) || Module <- (Modules -- [?MODULE]) ++ [?MODULE]],
            ok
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
