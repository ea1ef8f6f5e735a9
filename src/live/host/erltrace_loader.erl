%% SPDX-License-Identifier: GPL-2.0-or-later
%% Gets the agent's code for a node, and starts it there. The node may be our own, and need not be distributed.
-module(erltrace_loader).
-export([check_room/2, agent_for/2, compile_agent/3, compile_module/3, start_agent/4]).
-export_type([compiled/0]).

%% A node must have room for so many atoms and processes, which is several times what a recording adds. Loading the
%% compiler takes more atoms.
-define(SPARE_ATOMS, 5000).
-define(COMPILER_ATOMS, 30000).
-define(SPARE_PROCESSES, 100).

%% Compiler options under which the last few releases can load the code too. The last is for OTP 25, which the
%% compiler of 29 no longer serves.
-define(OLD_ENCODINGS, [no_ssa_opt, no_type_opt, no_line_info, no_long_atoms, compressed_literals
                        | [no_min_max_bifs || erlang:system_info(otp_release) < "29"]]).

%% One process loads the agent and runs it, so that nothing stays whenever we die. The janitor removes the code unless
%% it has been killed, since a purge from here would kill it, and that would show in another recording as a crash.
%% A VM that is stopping may have no code server any more.
-define(LIFE, "case code:load_binary(Module, \"erltrace\", Code) of "
              "  {module, _} -> "
              "    try Janitor = Module:run(Job), Monitor = monitor(process, Janitor), Janitor ! leave, "
              "        receive {'DOWN', Monitor, _, _, _} -> ok end "
              "    after catch begin code:delete(Module), code:purge(Module) end end; "
              "  _ -> exit(unloadable) "
              "end.").

%% The agent's modules whose functions are called from outside it, and so keep their names.
-define(OUTWARD, [erltrace_agent, erltrace_agent_native, erltrace_agent_scratch]).

%% So many letters make an agent's name as long as erltrace_agent_of_command, under which it is shipped.
-define(NAME_LETTERS, 10).

-type compiled() :: {module(), binary()}.
-type form() :: tuple().

%% A VM that runs out of atoms ends, and one that runs out of processes fails to start its own.
-spec check_room(node(), string()) -> ok.
check_room(Node, Folder) ->
    Atoms = case is_older(Node) andalso shipped_agent(Node, Folder) =:= [] of
                true -> ?COMPILER_ATOMS;
                false -> ?SPARE_ATOMS
            end,
    Ask = fun(Item) -> erpc:call(Node, erlang, system_info, [Item]) end,
    lists:foreach(fun({Things, Needed, Limit, Count}) ->
                      Free = Ask(Limit) - Ask(Count),
                      Free >= Needed orelse
                          throw({failure, io_lib:format("~ts has room for only ~b more ~s, and recording it could use "
                                                        "those up. It needs ~b", [Node, Free, Things, Needed])})
                  end, [{atoms, Atoms, atom_limit, atom_count},
                        {processes, ?SPARE_PROCESSES, process_limit, process_count}]).

%% The caller gets the records. Returns the process that runs the agent, and a monitor of it. On the message
%% {finish, Why} that delivers the last events, and answers {stopped, Why}.
-spec start_agent(node(), string(), compiled(), erltrace_agent:job()) -> {pid(), reference()}.
start_agent(Node, Folder, {Module, Code}, #{tracer := Wish} = Job) ->
    {ok, Tokens, _} = erl_scan:string(?LIFE),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    Whole = Job#{helper := self(), library := erltrace_tracers:library(Node, Folder, Module, Wish)},
    Bindings = orddict:from_list([{'Code', Code}, {'Job', Whole}, {'Module', Module}]),
    spawn_monitor(Node, erl_eval, exprs, [Expressions, Bindings]).

%% The agent gets a name of its own, so that two recordings of a node do not share code.
-spec agent_for(node(), string()) -> compiled().
agent_for(Node, Folder) ->
    Name = list_to_atom("erltrace_agent_" ++ [$a - 1 + rand:uniform(26) || _ <- lists:seq(1, ?NAME_LETTERS)]),
    case shipped_agent(Node, Folder) of
        [Agent] -> renamed(Agent, Name);
        [] -> compile_agent(Node, Folder, Name)
    end.

-spec shipped_agent(node(), string()) -> [compiled()].
shipped_agent(Node, Folder) ->
    {ok, #{shipped := Shipped}} = file:script(filename:join(Folder, "erltrace_code.script")),
    Release = list_to_integer(erpc:call(Node, erlang, system_info, [otp_release])),
    [maps:get(agent, binary_to_term(Code)) || #{command := Code} <- Shipped(Folder, Release)].

%% The new name must be as long as the old one. It stands among the atoms, and in the literals, which are compressed.
-spec renamed(compiled(), module()) -> compiled().
renamed({Old, Code}, New) ->
    Rename = fun(Bytes) -> binary:replace(Bytes, atom_to_binary(Old), atom_to_binary(New), [global]) end,
    {New, edit_chunks(fun("LitT", <<Size:32, Packed/binary>>) ->
                              [<<Size:32, (zlib:compress(Rename(zlib:uncompress(Packed))))/binary>>];
                         (_, Chunk) ->
                              [Rename(Chunk)]
                      end, Code)}.

%% The agent's modules are joined into one, because removing a module makes the VM visit every process twice.
-spec compile_agent(node(), string(), module()) -> compiled().
compile_agent(Node, Folder, Name) ->
    Sources = [{list_to_atom(filename:rootname(File)), parse(filename:join(Folder, File))}
               || File <- filelib:wildcard("erltrace_agent*.erl", Folder)],
    {Name, without_new_chunks(compile_for(Node, join(Name, Sources)))}.

%% Compiles one of our other modules under the given name, for the same releases. Optimizing would take longer than it
%% could ever save.
-spec compile_module(string(), module(), Name :: module()) -> binary().
compile_module(Folder, Module, Name) ->
    Forms = [case Form of {attribute, At, module, _} -> {attribute, At, module, Name}; _ -> Form end
             || Form <- parse(filename:join(Folder, lists:concat([Module, ".erl"])))],
    {ok, Name, Code} = compile:noenv_forms(Forms, [no_copt | ?OLD_ENCODINGS]),
    without_new_chunks(Code).

-spec parse(string()) -> [form()].
parse(Path) ->
    {ok, Forms} = epp:parse_file(Path, []),
    Forms.

-spec join(module(), [{module(), [form()]}]) -> [form()].
join(Name, Sources) ->
    Exports = [Function || {Module, Forms} <- Sources, lists:member(Module, ?OUTWARD),
                           {attribute, _, export, Functions} <- Forms, Function <- Functions],
    [{attribute, 0, module, Name}, {attribute, 0, export, Exports}
     | [relink(Form, #{joined => Name, modules => proplists:get_keys(Sources), module => Module, local => Local})
        || {Module, Forms} <- Sources, Local <- [[{F, Arity} || {function, _, F, Arity, _} <- Forms]],
           {function, _, _, _, _} = Form <- Forms]].

%% In the abstract code of one module, gives each function of the agent its name in the joined module.
-spec relink(term(), #{atom() => term()}) -> term().
relink({function, At, Function, Arity, Clauses}, #{module := Module} = Scope) ->
    {function, At, joined_name(Module, Function), Arity, relink(Clauses, Scope)};
relink({call, At, {atom, _, Function}, Arguments}, Scope) ->
    {call, At, {atom, At, local_name(Function, length(Arguments), Scope)}, relink(Arguments, Scope)};
relink({'fun', At, {function, Function, Arity}}, Scope) ->
    {'fun', At, {function, local_name(Function, Arity, Scope), Arity}};
relink({remote, At, {atom, _, Module}, {atom, _, Function}} = Other, #{modules := Modules}) ->
    case lists:member(Module, Modules) of
        true -> {atom, At, joined_name(Module, Function)};
        false -> Other
    end;
relink({'fun', At, {function, {atom, _, Module}, {atom, _, Function}, {integer, _, Arity}}} = Other,
       #{modules := Modules}) ->
    case lists:member(Module, Modules) of
        true -> {'fun', At, {function, joined_name(Module, Function), Arity}};
        false -> Other
    end;
relink({atom, At, Module}, #{module := Module, joined := Name}) -> {atom, At, Name};
relink(List, Scope) when is_list(List) -> [relink(Element, Scope) || Element <- List];
relink(Tuple, Scope) when is_tuple(Tuple) -> list_to_tuple(relink(tuple_to_list(Tuple), Scope));
relink(Other, _) -> Other.

%% A function that the module does not define is built in.
-spec local_name(atom(), arity(), #{atom() => term()}) -> atom().
local_name(Function, Arity, #{module := Module, local := Local}) ->
    case lists:member({Function, Arity}, Local) of
        true -> joined_name(Module, Function);
        false -> Function
    end.

-spec joined_name(module(), atom()) -> atom().
joined_name(Module, Function) ->
    case lists:member(Module, ?OUTWARD) of
        true -> Function;
        false -> list_to_atom(lists:concat([Module, ":", Function]))
    end.

%% A newer compiler's code may not load, so an older node compiles for itself if it can.
-spec compile_for(node(), [form()]) -> binary().
compile_for(Node, Forms) ->
    {ok, _, Code} = case is_older(Node) andalso erpc:call(Node, code, ensure_loaded, [compile]) of
                        {module, compile} -> erpc:call(Node, compile, forms, [Forms]);
                        _ -> compile:forms(Forms, ?OLD_ENCODINGS)
                    end,
    Code.

-spec is_older(node()) -> boolean().
is_older(Node) -> erpc:call(Node, erlang, system_info, [otp_release]) < erlang:system_info(otp_release).

-spec without_new_chunks(binary()) -> binary().
without_new_chunks(Code) ->
    edit_chunks(fun(Name, Chunk) -> [Chunk || Name =/= "Meta", Name =/= "Type"] end, Code).

%% `Edit` takes the name and the bytes of each chunk, and returns a list with its new bytes, or none to drop it.
-spec edit_chunks(fun((string(), binary()) -> [binary()]), binary()) -> binary().
edit_chunks(Edit, Code) ->
    {ok, _, Chunks} = beam_lib:all_chunks(Code),
    {ok, Edited} = beam_lib:build_module([{Name, New} || {Name, Chunk} <- Chunks, New <- Edit(Name, Chunk)]),
    Edited.
