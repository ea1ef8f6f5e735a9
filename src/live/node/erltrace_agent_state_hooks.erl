%% SPDX-License-Identifier: GPL-2.0-or-later
%% The hooks that show a server's state where its behaviour passes it on, so that the server is never asked. Each builds
%% {erltrace, none, Kind, State, Module} or, for a gen_statem, {erltrace, none, Kind, Data, {Module, Name}, NextEvent}.
%% The kinds are:
%%
%%   state_before  a callback is about to get it; this is news only the first time, and after a gap
%%   state_left    a callback has left it
%%   state_found   the module sys has had it, and may have replaced it
%%
%% A part of a state is wrapped in one mark for each step of its path. live/stream/states.c undoes those.
-module(erltrace_agent_state_hooks).
-export([candidates/0, is_proved/2, suffice/1, aim/2]).
-export_type([place/0]).

-define(PART, '$erltrace_part').
-define(LONGEST_NAME, 64).

%% The expressions for a server's name and its state, and the further parts of the evidence. A gen_server's loop has its
%% module bare or in a record. A gen_statem's has {params, _, _, _, Modules, Name, ...} and
%% {state, {State, Data}, ...}.
-define(APART, [{'$2', '$1', [Module]} || Module <- ['$3', {element, 2, '$3'}]]).
-define(TOGETHER, [{{element, 4, '$2'}, '$1', [{element, 5, '$2'}]}]).
-define(STATEM(Next),
        [{{element, 6, '$2'}, {element, 2, {element, 2, '$1'}},
          [{{{hd, {element, 5, '$2'}}, {element, 1, {element, 2, '$1'}}}}, Next]}]).

%% A match specification gives this for the head of an empty list. So it stands wherever no next event is known.
-define(NO_EVENT, {const, 'EXIT'}).

%% The first four are for OTP 27 and before. The release's number decides nothing: we use each row that proves to work.
-define(PLACES,
        [{gen_server, loop, ['_', '$2', '$1', '$3', '_', '_', '_'], state_left, ?APART},
         {gen_server, handle_msg, ['_', '_', '$2', '$1', '$3', '_'], state_before, ?APART},
         {gen_server, system_continue, ['_', '_', ['$2', '$1', '$3' | '_']], state_found, ?APART},
         {gen_server, terminate, ['_', '_', '$2', '_', '_', '$3', '$1', '_'], state_left, ?APART},
         {gen_server, loop, ['$2', '$1', '_', '_'], state_left, ?TOGETHER},
         {gen_server, handle_msg, ['$2', '$1', '_'], state_before, ?TOGETHER},
         {gen_server, system_continue, ['_', '_', ['$2', '$1' | '_']], state_found, ?TOGETHER},
         {gen_server, terminate, ['$2', '$1', '_', '_', '_', '_', '_'], state_left, ?TOGETHER},
         {gen_statem, loop_done, ['$2', '_', '$1', '$3'], state_left, ?STATEM({hd, '$3'})},
         {gen_statem, loop_event, ['$2', '_', '$1', '_', '_'], state_before, ?STATEM(?NO_EVENT)},
         {gen_statem, system_continue, ['_', '_', {'$2', '$1'}], state_found, ?STATEM(?NO_EVENT)},
         {gen_statem, terminate, ['_', '_', '_', '$2', '_', '$1', '_'], state_left, ?STATEM(?NO_EVENT)}]).

-opaque place() :: {Head :: list(), Kind :: atom(), {Name :: term(), State :: term(), Others :: [term(), ...]}}.

%% Until they are aimed, they show any server for is_proved/2.
-dialyzer({no_improper_lists, candidates/0}).
-spec candidates() -> [erltrace_agent_hooks:hook()].
candidates() ->
    [#{evidence => state, function => {Behaviour, Function, length(Head)}, place => {Head, Kind, Way},
       clauses => [{Head, [state, Name, State, Third]}]}
     || {Behaviour, Function, Head, Kind, Ways} <- ?PLACES, {Name, State, [Third | _]} = Way <- Ways].

%% Found has the parts that a candidate has built for erltrace_agent_scratch, whose pid stands for its name.
%% Its module is the one that all of the agent is joined into.
-spec is_proved(Found :: [list()], pid()) -> boolean().
is_proved(Found, Server) ->
    lists:member(lists:usort(Found), [[[Server, state, ?MODULE]], [[Server, data, {?MODULE, state}]]]).

%% Without the loop, a change would show only at the next message.
-spec suffice([erltrace_agent_hooks:hook()]) -> boolean().
suffice(Hooks) -> lists:any(fun(#{function := {_, Name, _}}) -> Name =:= loop orelse Name =:= loop_done end, Hooks).

%% Makes the hooks for states show those that are asked for, and leaves all others as they are.
-spec aim([erltrace_agent_hooks:hook()], erltrace_agent_states:states()) -> [erltrace_agent_hooks:hook()].
aim(Hooks, States) ->
    Groups = erltrace_agent_states:groups(States),
    Excluded = erltrace_agent_states:excluded(States),
    [case Hook of
         #{place := {Head, _, _} = Place} ->
             Hook#{clauses := [{Head, [is_among(Excluded)], []} || Excluded =/= #{}] ++ clauses(Place, Groups)};
         #{} ->
             Hook
     end || Hook <- Hooks].

%% Nearly all servers are in no group, and get no further than the first clause. Each further test has its own copy of
%% the pids, so those are made only where paths differ.
-spec clauses(place(), [erltrace_agent_states:group()]) -> [erltrace_agent_hooks:clause()].
clauses({Head, Kind, {Name, State, Others}}, Groups) ->
    Tests = [{test(Who, Name), Path} || {Who, Path} <- Groups],
    Ways = case lists:usort([Path || {_, Path} <- Tests]) of
               [Only] -> parts(State, Only);
               _ -> [{[Test | Guards], Part} || {Test, Path} <- Tests, {Guards, Part} <- parts(State, Path)]
           end,
    [{Head, [{'not', Test} || {Test, _} <- Tests], []}
     | [{Head, Guards, [Kind, Part | Others]} || {Guards, Part} <- Ways]].

-spec test({pids | except, map()} | {name, atom()}, Name :: term()) -> tuple().
test({pids, Pids}, _) -> is_among(Pids);
test({except, Pids}, _) -> {'not', is_among(Pids)};
test({name, Wanted}, Name) -> {'=:=', Name, {const, Wanted}}.

-spec is_among(#{pid() => true}) -> tuple().
is_among(Pids) -> {is_map_key, {self}, {const, Pids}}.

%% The ways to get a part of a term, each with its guards, of which the first that passes counts. Where a step does not
%% fit, the term is taken whole. A part comes with all that could name it as a secret: its key, or the first and second
%% elements of its tuple and the one before it.
-spec parts(Expression :: term(), erltrace_agent_states:path()) -> [{Guards :: [tuple()], Built :: term()}].
parts(Term, []) ->
    [{[], Term}];
parts(Term, [{key, Keys} | Rest]) ->
    [{[{is_map_key, {const, Key}, Term} | Guards], mark(key, [{const, Key}, Part])}
     || Key <- Keys, {Guards, Part} <- parts({map_get, {const, Key}, Term}, Rest)]
        ++ [{[{is_map, Term}], {const, {?PART, missing}}}, {[], Term}];
parts(Term, [{element, Position} | Rest]) ->
    Labels = [if_name({element, Index, Term}) || Index <- [1, min(2, Position), max(1, Position - 1)]],
    [{[{is_tuple, Term}, {'>=', {size, Term}, Position} | Guards], mark({{Position, {size, Term}}}, Labels ++ [Part])}
     || {Guards, Part} <- parts({element, Position, Term}, Rest)]
        ++ [{[], Term}].

-spec mark(Place :: term(), Elements :: [term(), ...]) -> tuple().
mark(Place, Elements) -> {{{const, ?PART}, Place, {list_to_tuple(Elements)}}}.

%% Gives an atom, a short binary or a string, and [] for any other term. A match specification has no `if`, so the
%% test's result picks an element of a pair.
-spec if_name(Expression :: term()) -> tuple().
if_name(Term) ->
    IsName = {'orelse', {is_atom, Term},
              {'andalso', {is_binary, Term}, {'=<', {size, Term}, ?LONGEST_NAME}},
              {'andalso', {is_list, Term}, {'=/=', Term, []}, {is_integer, {hd, Term}}}},
    {element, {map_get, IsName, {const, #{true => 1, false => 2}}}, {{Term, []}}}.
