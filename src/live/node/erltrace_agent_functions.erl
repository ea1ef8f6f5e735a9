%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds the functions to trace, and loads their modules: a pattern holds only for code that is loaded.
-module(erltrace_agent_functions).
-export([resolve/1, matching/1, covers/2, callbacks/1]).
-export_type([asked/0, pattern/0]).

%% A wildcard that takes more modules than this is as bad as one that takes all.
-define(MOST_MODULES, 1000).
%% No module is loaded once the node has room for fewer atoms than this, since running out of them ends it.
-define(SPARE_ATOMS, 5000).

%% These call a module and wait for it to return.
-define(BEHAVIOURS, [gen_server, gen_server2, gen_statem, gen_event, 'Elixir.GenServer', 'Elixir.Phoenix.Channel',
                     'Elixir.Phoenix.LiveView']).

%% As erlang:trace_pattern/3 takes it, with '_' for any function or arity.
-type pattern() :: {module(), atom(), arity() | '_'}.
%% A wildcard has one or more spellings. Each is the pieces of text between its stars.
-type name() :: atom() | {wildcard, [[string()]]}.
%% A word of --functions, and what it means.
-type asked() :: {Typed :: string(), {name(), name(), arity() | '_'}}.

-spec resolve(asked()) -> [pattern()].
resolve({Typed, {Module, Function, Arity}}) ->
    Modules = modules(Module),
    length(Modules) =< ?MOST_MODULES orelse throw({refused, {too_many_modules, Typed}}),
    Patterns = [{M, F, Arity} || M <- Modules, load(M),
                                 F <- functions(M, Function), matching({M, F, Arity}) =/= []],
    Patterns =/= [] orelse throw({refused, {no_function, Typed}}),
    Patterns.

-spec load(module()) -> boolean().
load(Module) ->
    Free = erlang:system_info(atom_limit) - erlang:system_info(atom_count),
    erlang:module_loaded(Module) orelse Free >= ?SPARE_ATOMS orelse throw({refused, {few_atoms, atom_to_list(Module)}}),
    code:ensure_loaded(Module) =:= {module, Module}.

-spec modules(name()) -> [module()].
modules({wildcard, _} = Wildcard) ->
    [list_to_atom(Name) || {Name, _, _} <- code:all_available(), fits(Name, Wildcard),
                           not lists:prefix("erltrace_agent", Name)];
modules(Module) ->
    [Module].

-spec functions(module(), name()) -> [atom()].
functions(Module, {wildcard, _} = Wildcard) ->
    [Function || {Function, _} <- Module:module_info(functions), fits(atom_to_list(Function), Wildcard)];
functions(_, Function) ->
    [Function].

-spec fits(string(), {wildcard, [[string()]]}) -> boolean().
fits(Name, {wildcard, Spellings}) ->
    lists:any(fun([First | Rest]) -> lists:prefix(First, Name) andalso fits_rest(skip(First, Name), Rest) end,
              Spellings).

%% A star stands before each of the pieces. Taking each piece's first occurrence leaves the most for the others.
-spec fits_rest(string(), [string()]) -> boolean().
fits_rest(Name, []) ->
    Name =:= "";
fits_rest(Name, [Last]) ->
    lists:suffix(Last, Name);
fits_rest(Name, [Piece | Rest] = Pieces) ->
    case lists:prefix(Piece, Name) of
        true -> fits_rest(skip(Piece, Name), Rest);
        false -> Name =/= "" andalso fits_rest(tl(Name), Pieces)
    end.

-spec skip(string(), string()) -> string().
skip(Prefix, Name) -> lists:nthtail(length(Prefix), Name).

-spec matching(pattern()) -> [mfa()].
matching({Module, _, _} = Pattern) ->
    [{Module, F, A} || {F, A} <- Module:module_info(functions), covers(Pattern, {Module, F, A})].

-spec covers(pattern(), mfa()) -> boolean().
covers({Module, Function, Arity}, {M, F, A}) ->
    Module =:= M andalso (Function =:= '_' orelse Function =:= F) andalso (Arity =:= '_' orelse Arity =:= A).

%% Those of the functions that are sure to return. Tracing a return leaves a frame on the stack until then, and a
%% process that still has one is killed when its module is upgraded. `init` is not among them, since it may enter a
%% loop.
-spec callbacks([mfa()]) -> [mfa()].
callbacks(Functions) ->
    Known = maps:from_list([{{Module, Name, Arity}, true}
                            || Module <- lists:usort([M || {M, _, _} <- Functions]), Behaviour <- behaviours(Module),
                               {Name, Arity} <- Behaviour:behaviour_info(callbacks), Name =/= init]),
    [MFA || MFA <- Functions, is_map_key(MFA, Known)].

-spec behaviours(module()) -> [module()].
behaviours(Module) ->
    [Behaviour || {Key, Behaviours} <- Module:module_info(attributes), Key =:= behaviour orelse Key =:= behavior,
                  Behaviour <- Behaviours, lists:member(Behaviour, ?BEHAVIOURS), load(Behaviour)].
