%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes the `table` records: of the ETS tables that are new, have a new owner, or lead in size or growth.
-module(erltrace_agent_tables).
-export([new/0, sample/2]).
-export_type([tables/0]).

-define(MOST_LEADERS, 3).
%% Of more new tables than this, those with names come first.
-define(MOST_NEW, 500).
%% All count as new again after so long, since a recording may keep only its end.
-define(REPEAT_MS, 60000).

-type figures() :: {Owner :: pid(), Rows :: non_neg_integer(), Words :: non_neg_integer()}.
-opaque tables() :: #{ets:tid() => {figures(), FirstWords :: non_neg_integer()}}.

-spec new() -> tables().
new() -> #{}.

-spec sample(tables(), erltrace_agent_vitals:round()) -> {[tuple()], tables()}.
sample(Known, #{now := Now, before := Before, is_census := IsCensus}) ->
    Found = erltrace_agent_pace:flatmap(fun(Table) -> look(Table, Known) end, ets:all()),
    Repeats = Now div ?REPEAT_MS =/= Before div ?REPEAT_MS,
    Owner = fun(Id) -> case Known of #{Id := {{Pid, _, _}, _}} when not Repeats -> Pid; _ -> undefined end end,
    New = lists:sort([{not is_named(Id), Table} || {Id, {{Pid, _, _}, _}} = Table <- Found, Owner(Id) =/= Pid]),
    Leaders = erltrace_agent_pace:top(?MOST_LEADERS, fun({_, {{_, _, Words}, _}}) -> Words end, Found)
        ++ erltrace_agent_pace:top(?MOST_LEADERS, fun({_, {{_, _, Words}, First}}) -> Words - First end, Found),
    Told = [Table || {Id, Entry} = Table <- Leaders, IsCensus orelse maps:find(Id, Known) =/= {ok, Entry}]
        ++ [Table || {_, Table} <- lists:sublist(New, ?MOST_NEW)],
    {lists:flatmap(fun record/1, lists:usort(Told)), maps:from_list(Found)}.

%% A table may be deleted at any moment.
-spec look(ets:tid() | atom(), tables()) -> [{ets:tid(), {figures(), non_neg_integer()}}].
look(Table, Known) ->
    case [ets:info(Table, Item) || Item <- [name, id, owner, size, memory]] of
        [Name, Id, Owner, Rows, Words] when is_reference(Id), is_pid(Owner), is_integer(Rows), is_integer(Words) ->
            [{Id, {{Owner, Rows, Words}, element(2, maps:get(Id, Known, {new, Words}))}} || not is_ours(Name)];
        _ ->
            []
    end.

-spec is_named(ets:tid()) -> boolean().
is_named(Id) -> ets:info(Id, named_table) =:= true.

-spec record({ets:tid(), {figures(), non_neg_integer()}}) -> [tuple()].
record({Id, {{Owner, Rows, Words}, _}}) ->
    [{table, Owner, [{name, Name}, {id, Id}, {named, is_named(Id)}, {rows, Rows},
                     {memory, Words * erlang:system_info(wordsize)}], erlang:timestamp()}
     || Name <- [ets:info(Id, name)], Name =/= undefined].

%% The tables of any recording have such a name.
-spec is_ours(atom()) -> boolean().
is_ours(Name) -> lists:prefix("erltrace_", atom_to_list(Name)).
