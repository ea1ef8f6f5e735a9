%% SPDX-License-Identifier: GPL-2.0-or-later
%% Compiles the agent for a node, and starts it there.
-module(erltrace_loader).
-export([start_agent/3]).

%% Compiler options under which the last few releases can load the code too.
-define(OLD_ENCODINGS, [no_ssa_opt, no_type_opt, no_line_info, no_long_atoms, compressed_literals]).

%% One process loads the agent, runs it and removes it, so that nothing stays whenever we die.
%% Returns a monitor of that process.
-spec start_agent(node(), string(), map()) -> reference().
start_agent(Node, Folder, Job) ->
    Module = list_to_atom(hd(string:split(atom_to_list(node()), "@"))),
    {ok, Tokens, _} = erl_scan:string(
                        "case code:load_binary(Module, \"erltrace\", Code) of "
                        "  {module, _} -> try Module:run(Job) after code:delete(Module), code:purge(Module) end; "
                        "  _ -> exit(unloadable) "
                        "end."),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    Bindings = orddict:from_list([{'Code', compile_agent(Node, Folder, Module)}, {'Job', Job}, {'Module', Module}]),
    {_, Monitor} = spawn_monitor(Node, erl_eval, exprs, [Expressions, Bindings]),
    Monitor.

%% A newer compiler's code may not load, so an older node compiles for itself if it can.
-spec compile_agent(node(), string(), module()) -> binary().
compile_agent(Node, Folder, Module) ->
    {ok, Forms} = epp:parse_file(filename:join(Folder, "erltrace_agent.erl"), []),
    Renamed = [case Form of {attribute, At, module, _} -> {attribute, At, module, Module}; _ -> Form end
               || Form <- Forms],
    Older = erpc:call(Node, erlang, system_info, [otp_release]) < erlang:system_info(otp_release),
    {ok, _, Code} = case Older andalso erpc:call(Node, code, ensure_loaded, [compile]) of
                        {module, compile} -> erpc:call(Node, compile, forms, [Renamed]);
                        _ -> compile:forms(Renamed, ?OLD_ENCODINGS)
                    end,
    {ok, _, Chunks} = beam_lib:all_chunks(Code),
    {ok, Plain} = beam_lib:build_module([Chunk || {Name, _} = Chunk <- Chunks, Name =/= "Meta", Name =/= "Type"]),
    Plain.
