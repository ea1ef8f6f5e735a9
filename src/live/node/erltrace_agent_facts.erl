%% SPDX-License-Identifier: GPL-2.0-or-later
%% What can be known of a process or port without sending it a message: from the VM, and from the registries' tables.
-module(erltrace_agent_facts).
-export([surroundings/0, describe/3, parent/1, is_cut/1, is_ours/1]).
-export_type([surroundings/0, description/0]).

-define(MOST_LINKS, 16).
-define(MOST_KEYS, 8).
%% Bytes of a label or key.
-define(MOST_BYTES, 1024).
%% The frames of a stack trace, unless the node has changed that.
-define(USUAL_DEPTH, 8).
%% A frame in one of these modules says how a process was started or how it waits, but not what it is.
-define(PLUMBING, [erlang, erts_internal, proc_lib, gen, gen_server, gen_server2, gen_statem, gen_event, sys, timer,
                   lists, maps, prim_inet, 'Elixir.Enum', 'Elixir.Process', 'Elixir.Task.Supervised']).
-define(SUPERVISORS, [supervisor, supervisor2, 'Elixir.DynamicSupervisor']).

%% What is looked up once for many processes: the application of each master, and the Registry of each partition.
-opaque surroundings() :: {Masters :: #{pid() => atom()}, Partitions :: #{pid() => atom()}}.
%% `passing` are facts that change all the time, and `gaps` names what could not be read just now.
%% `parent` is the process that spawned it, if the two are linked.
-type description() :: #{facts := list(), passing := list(), gaps := [atom()], parent := pid() | undefined}.

-spec surroundings() -> surroundings().
surroundings() ->
    Masters = ets:select(ac_tab, [{{{application_master, '$1'}, '$2'}, [], [{{'$2', '$1'}}]}]),
    {maps:from_list(Masters), maps:from_list(partitions())}.

%% A Registry has a table of its own name. Its partitions are named after it, and link to all who register.
-spec partitions() -> [{pid(), atom()}].
partitions() ->
    [{Partition, Name}
     || erlang:module_loaded('Elixir.Registry'), Name <- registered(), ets:whereis(Name) =/= undefined,
        Partition <- partitions(in_elixir(atom_to_list(Name)) ++ ".PIDPartition", 0)].

-spec in_elixir(string()) -> string().
in_elixir("Elixir." ++ _ = Name) -> Name;
in_elixir(Name) -> "Elixir." ++ Name.

-spec partitions(string(), non_neg_integer()) -> [pid()].
partitions(Stem, Number) ->
    case catch whereis(list_to_existing_atom(Stem ++ integer_to_list(Number))) of
        Pid when is_pid(Pid) -> [Pid | partitions(Stem, Number + 1)];
        _ -> []
    end.

-spec describe(erltrace_agent_roster:party(), erltrace_agent_dictionary:access(), surroundings()) ->
          description() | gone.
describe(Port, _, _) when is_port(Port) ->
    case [erlang:port_info(Port, Item) || Item <- [registered_name, name, connected]] of
        [Name, {name, Driver}, {connected, Owner}] ->
            %% A port that runs a program is named by its command line, whose arguments may be secret.
            Program = lists:takewhile(fun(Character) -> Character =/= $\s end, lists:sublist(Driver, ?MOST_BYTES)),
            #{facts => [{name, Atom} || {registered_name, Atom} <- [Name]] ++ [{driver, Program}, {owner, Owner}],
              passing => [], gaps => [], parent => undefined};
        _ ->
            gone
    end;
describe(Pid, Access, {Masters, Partitions}) ->
    case erltrace_agent_dictionary:read(Access, Pid, ['$initial_call', '$ancestors', '$process_label', process_name],
                                        [registered_name, initial_call, group_leader, message_queue_len, links]) of
        {Entries, [{_, Name}, {_, Spawned}, {_, Leader}, {_, Waiting}, {_, Links}]} ->
            InitialCall = case erltrace_agent_dictionary:initial_call(Entries) of undefined -> Spawned; MFA -> MFA end,
            Ancestors = erltrace_agent_dictionary:ancestors(Entries),
            Facts = [{name, Name},
                     {label, shorten(erltrace_agent_dictionary:label(Entries))},
                     {initial_call, InitialCall},
                     {ancestors, Ancestors},
                     {application, maps:get(Leader, Masters, undefined)},
                     {keys, keys(Pid, Links, Partitions)}],
            #{facts => [Fact || {_, Value} = Fact <- Facts, Value =/= [], Value =/= undefined],
              passing => running(Pid, InitialCall) ++ links(Links) ++ [{queue_length, Waiting} || Waiting > 0],
              gaps => [dictionary || Entries =:= unread, Access =:= whole],
              parent => linked_parent(Pid, Ancestors, Links)};
        gone ->
            gone
    end.

-spec shorten(term()) -> term().
shorten(Term) -> erltrace_agent_terms:cut(Term, ?MOST_BYTES).

-spec links([pid() | port()]) -> list().
links([]) -> [];
links(Links) when length(Links) =< ?MOST_LINKS -> [{links, Links}];
links(Links) -> [{links, lists:sublist(Links, ?MOST_LINKS)}, {link_count, length(Links)}].

%% The last frame of a stack trace that is cut is not where the process began.
-spec is_cut(list()) -> boolean().
is_cut(Stack) -> length(Stack) >= ?USUAL_DEPTH.

%% The outermost frame that tells something. Even in a cut stack trace, a supervisor's frame shows what the process is.
-spec running(pid(), mfa()) -> [{running, mfa()}].
running(Pid, {Module, Function, _}) when {Module, Function} =:= {erlang, apply}; Module =:= proc_lib ->
    case [{M, F, A} || {_, Stack} <- [process_info(Pid, current_stacktrace)], {M, F, A, _} <- Stack,
                       not lists:member(M, ?PLUMBING), not is_cut(Stack) orelse lists:member(M, ?SUPERVISORS)] of
        [] -> [];
        Telling -> [{running, lists:last(Telling)}]
    end;
running(_, _) ->
    [].

-spec linked_parent(pid(), [pid() | atom()], [pid() | port()]) -> pid() | undefined.
linked_parent(_, _, []) ->
    undefined;
linked_parent(Pid, Ancestors, Links) ->
    Parent = case Ancestors of
                 [Name | _] when is_atom(Name) -> whereis(Name);
                 [Nearest | _] -> Nearest;
                 [] -> parent(Pid)
             end,
    case is_pid(Parent) andalso node(Parent) =:= node() andalso lists:member(Parent, Links) of
        true -> Parent;
        false -> undefined
    end.

%% The VM knows it from OTP 25 on.
-spec parent(pid()) -> pid() | undefined.
parent(Pid) ->
    try process_info(Pid, parent) of
        {parent, Parent} -> Parent;
        undefined -> undefined
    catch
        error:badarg -> undefined
    end.

%%% The registries. Each may be absent, or stop while we read it.

-spec keys(pid(), [pid() | port()], #{pid() => atom()}) -> [tuple()].
keys(Pid, Links, Partitions) ->
    Registries = lists:usort([map_get(Link, Partitions) || Link <- Links, is_map_key(Link, Partitions)]),
    [{registry, Registry, Key}
     || Registry <- Registries,
        Key <- first_keys(Registry, fun() -> apply('Elixir.Registry', keys, [Registry, Pid]) end)]
        ++ [{gproc, Key} || Key <- first_keys(gproc, fun() -> gproc_names(Pid) end)]
        ++ [{global, Key} || Key <- first_keys(global_pid_names, fun() -> global_names(Pid) end)].

-spec first_keys(Table :: atom(), fun(() -> [term()])) -> [term()].
first_keys(Table, Read) ->
    try
        [shorten(Key) || ets:whereis(Table) =/= undefined, Key <- lists:sublist(Read(), ?MOST_KEYS)]
    catch
        error:_ -> []
    end.

%% gproc's table is ordered, and has a row {{Pid, Key}, _} for each key of a process. A name is {n, Scope, Term}.
-spec gproc_names(pid()) -> [term()].
gproc_names(Pid) ->
    case ets:select(gproc, [{{{Pid, {n, '$1', '$2'}}, '_'}, [], [{{n, '$1', '$2'}}]}], ?MOST_KEYS) of
        {Names, _} -> Names;
        '$end_of_table' -> []
    end.

-spec global_names(pid()) -> [term()].
global_names(Pid) -> [Name || {_, Name} <- ets:lookup(global_pid_names, Pid)].

%% Whether this frame of a stack is in the code of any recording.
-spec is_ours(tuple()) -> boolean().
is_ours(Frame) -> lists:prefix("erltrace_", atom_to_list(element(1, Frame))).
