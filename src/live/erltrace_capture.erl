%% SPDX-License-Identifier: GPL-2.0-or-later
%% The helper's work for Wireshark: one node's events as plain trace records, and then why tracing stopped.
-module(erltrace_capture).
-export([run/3]).

-spec run(port(), string(), #{string() => string()}) -> ok.
run(Output, Folder, #{"node" := Name, "cookie-file" := CookieFile} = Options) ->
    Job = erltrace_job:parse(Options),
    Write = fun(Records) -> port_command(Output, Records) end,
    {Ending, Agent} =
        try
            Node = erltrace_connection:open(Name, erltrace_cookie:find(CookieFile)),
            erltrace_loader:start_agent(Node, Folder, Job#{helper => self(), live => true})
        of
            Started -> {erltrace_relay:run(#{write => Write}, Started), Started}
        catch
            error:{erpc, noconnection} -> {erltrace_relay:broken_off(noconnection), none}
        end,
    conclude(Ending, Write, Agent).

-spec conclude(erltrace_relay:ending(), fun((iodata()) -> term()), {pid(), reference()} | none) -> ok.
conclude({limit, _, Text}, Write, Agent) ->
    Write(erltrace_relay:notice(Text)),
    erltrace_relay:await_clean(Agent);
conclude({broken, Cause}, Write, _) ->
    Write(erltrace_relay:notice(["Tracing stopped: ", Cause])),
    throw({failure, Cause});
conclude({refused, Text}, _, _) ->
    throw({failure, Text});
conclude(_, _, _) ->
    ok.
