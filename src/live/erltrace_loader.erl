%% SPDX-License-Identifier: GPL-2.0-or-later
%% Compiles the agent for a node, and starts it there. The node may be our own, and need not be distributed then.
-module(erltrace_loader).
-export([start_agent/3, compile_agent/2, start_compiled/3]).
-export_type([compiled/0]).

%% The modules that run on the node. The first has run/2. The janitor is the last to go, since it removes the
%% others if we are killed.
-define(MODULES, [erltrace_agent, erltrace_agent_children, erltrace_agent_courier, erltrace_agent_dictionary,
                  erltrace_agent_facts, erltrace_agent_functions, erltrace_agent_hooks, erltrace_agent_logs,
                  erltrace_agent_lookouts, erltrace_agent_mailboxes, erltrace_agent_roster, erltrace_agent_scratch,
                  erltrace_agent_session, erltrace_agent_snapshot, erltrace_agent_targets, erltrace_agent_terms,
                  erltrace_agent_tracer, erltrace_agent_janitor]).

%% Compiler options under which the last few releases can load the code too.
-define(OLD_ENCODINGS, [no_ssa_opt, no_type_opt, no_line_info, no_long_atoms, compressed_literals]).

%% One process loads the agent, runs it and removes it, so that nothing stays whenever we die.
-define(LIFE,
        "try [{module, Module} = code:load_binary(Module, \"erltrace\", Code) || {Module, Code} <- Modules] of "
        "    [{module, Agent} | _] -> Agent:run(Job, [Module || {Module, _} <- Modules]) "
        "catch "
        "    error:_ -> exit(unloadable) "
        "after "
        "    [code:delete(Module) andalso code:purge(Module) || {Module, _} <- Modules] "
        "end.").

-type compiled() :: [{module(), binary()}].

%% Job is erltrace_job's, with `helper`: the process that gets the records. Returns the process that runs the agent,
%% and a monitor of it. On the message {finish, Why} it delivers the last events and answers {stopped, Why}.
-spec start_agent(node(), string(), map()) -> {pid(), reference()}.
start_agent(Node, Folder, Job) ->
    start_compiled(Node, compile_agent(Node, Folder), Job).

-spec start_compiled(node(), compiled(), map()) -> {pid(), reference()}.
start_compiled(Node, Modules, Job) ->
    {ok, Tokens, _} = erl_scan:string(?LIFE),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    spawn_monitor(Node, erl_eval, exprs, [Expressions, orddict:from_list([{'Job', Job}, {'Modules', Modules}])]).

%% The modules get names of their own, so that two recordings of one node do not share code.
-spec compile_agent(node(), string()) -> compiled().
compile_agent(Node, Folder) ->
    Suffix = lists:concat(["_", os:getpid(), "_", rand:uniform(1000000)]),
    Names = maps:from_list([{Module, list_to_atom(lists:concat([Module, Suffix]))} || Module <- ?MODULES]),
    Compile = compiler_for(Node),
    [begin
         {ok, Forms} = epp:parse_file(filename:join(Folder, lists:concat([Module, ".erl"])), []),
         {ok, Name, Code} = Compile(rename(Forms, Names)),
         {Name, without_new_chunks(Code)}
     end || Module <- ?MODULES].

%% A newer compiler's code may not load, so an older node compiles for itself if it can.
-spec compiler_for(node()) -> fun(([term()]) -> term()).
compiler_for(Node) ->
    Older = erpc:call(Node, erlang, system_info, [otp_release]) < erlang:system_info(otp_release),
    case Older andalso erpc:call(Node, code, ensure_loaded, [compile]) of
        {module, compile} -> fun(Forms) -> erpc:call(Node, compile, forms, [Forms]) end;
        _ -> fun(Forms) -> compile:forms(Forms, ?OLD_ENCODINGS) end
    end.

%% Replaces every mention of the modules' names in abstract code.
-spec rename(term(), #{module() => module()}) -> term().
rename(Atom, Names) when is_atom(Atom) -> maps:get(Atom, Names, Atom);
rename(List, Names) when is_list(List) -> [rename(Element, Names) || Element <- List];
rename(Tuple, Names) when is_tuple(Tuple) -> list_to_tuple(rename(tuple_to_list(Tuple), Names));
rename(Other, _) -> Other.

-spec without_new_chunks(binary()) -> binary().
without_new_chunks(Code) ->
    {ok, _, Chunks} = beam_lib:all_chunks(Code),
    {ok, Plain} = beam_lib:build_module([Chunk || {Name, _} = Chunk <- Chunks, Name =/= "Meta", Name =/= "Type"]),
    Plain.
