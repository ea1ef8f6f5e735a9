%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes the `usage` records: of the processes that lead in work, memory, binaries, mail, monitors, ports or growth.
%% A process that has not woken weighs the same, so only the others are weighed.
-module(erltrace_agent_usage).
-export([new/0, sample/3]).
-export_type([usage/0]).

%% For each way to lead: how many processes do, and the least score that is worth a record.
-define(RACES, [{work, 8, 1000}, {memory, 5, 1}, {binaries, 3, 100000}, {mail, 3, 2}, {ties, 3, 50000},
                {growth, 3, 100000}]).
%% So many times as many are remembered, to move up when a leader ends.
-define(RESERVE, 4).
%% The growth of a process counts from its first size above this.
-define(NOTABLE_BYTES, 100000).
%% The owners of ports are counted once the node has so many more than at first.
-define(NOTABLE_PORTS, 20).
-define(MOST_OWNERS, 3).
%% So many of an owner's latest ports are asked for their peers.
-define(MOST_ASKED, 20).

-type entry() :: {pid(), Work :: non_neg_integer(), Queued :: non_neg_integer(),
                  erltrace_agent_scales:weight() | unknown, Growth :: integer()}.

-opaque usage() :: #{reserve := [entry()],
                     leaders := [pid()],
                     first_sizes := #{pid() => pos_integer()},
                     first_ports := non_neg_integer()}.

-spec new() -> usage().
new() -> #{reserve => [], leaders => [], first_sizes => #{}, first_ports => erlang:system_info(port_count)}.

%% One that has lost its lead gets a last record, so that a reader does not go by an old one.
-spec sample(usage(), erltrace_agent_vitals:round(), [erltrace_agent_sweep:change()]) -> {[tuple()], usage()}.
sample(#{reserve := Reserve, leaders := Former, first_sizes := Known} = Usage, #{is_census := IsCensus}, Changes) ->
    {Fresh, FirstSizes} = erltrace_agent_pace:fold(fun weigh/2, {[], Known}, Changes),
    Entries = Fresh ++ [setelement(2, Entry, 0) || {Pid, _, _, _, _} = Entry <- Reserve,
                                                   not lists:keymember(Pid, 1, Fresh), is_process_alive(Pid)],
    Front = leaders(Entries, ?RESERVE),
    Leaders = [element(1, Entry) || Entry <- leaders(Front, 1)],
    Owners = [Owner || IsCensus, Owner <- port_owners(Usage)],
    Told = [Entry || Pid <- lists:usort(Leaders ++ Former ++ [Pid || {Pid, _} <- Owners]),
                     Entry <- entry_of(Pid, if IsCensus -> Entries; true -> Fresh end, Owners)],
    {[{usage, element(1, Entry), figures(Entry) ++ [Fact || IsCensus, Fact <- details(Entry, Owners)],
       erlang:timestamp()} || Entry <- Told],
     Usage#{reserve := Front, leaders := Leaders,
            first_sizes := maps:filter(fun(Pid, _) -> not IsCensus orelse is_process_alive(Pid) end, FirstSizes)}}.

-spec weigh(erltrace_agent_sweep:change(), Sum) -> Sum when Sum :: {[entry()], #{pid() => pos_integer()}}.
weigh({Pid, Work, Queued, _}, {Entries, FirstSizes}) ->
    case erltrace_agent_scales:weigh(Pid) of
        {Memory, Binaries, _} = Weight when Memory + Binaries >= ?NOTABLE_BYTES ->
            First = maps:get(Pid, FirstSizes, Memory + Binaries),
            {[{Pid, Work, Queued, Weight, Memory + Binaries - First} | Entries], FirstSizes#{Pid => First}};
        Weight ->
            {[{Pid, Work, Queued, Weight, 0} | Entries], FirstSizes}
    end.

-spec entry_of(pid(), [entry()], [{pid(), pos_integer()}]) -> [entry()].
entry_of(Pid, Entries, Owners) ->
    case lists:keyfind(Pid, 1, Entries) of
        false -> [{Pid, 0, 0, erltrace_agent_scales:weigh(Pid), 0} || lists:keymember(Pid, 1, Owners)];
        Entry -> [Entry]
    end.

-spec leaders([entry()], pos_integer()) -> [entry()].
leaders(Entries, Times) ->
    lists:usort([Entry || {Race, Count, Least} <- ?RACES, Score <- [fun(Each) -> score(Race, Each) - Least + 1 end],
                          Entry <- erltrace_agent_pace:top(Times * Count, Score, Entries)]).

-spec score(atom(), entry()) -> integer().
score(work, {_, Work, _, _, _}) -> Work;
score(mail, {_, _, Queued, _, _}) -> Queued;
score(growth, {_, _, _, _, Growth}) -> Growth;
score(memory, {_, _, _, {Memory, _, _}, _}) -> Memory;
score(binaries, {_, _, _, {_, Binaries, _}, _}) -> Binaries;
score(ties, {_, _, _, {_, _, Ties}, _}) when is_integer(Ties) -> Ties;
score(_, _) -> 0.

-spec figures(entry()) -> [{atom(), integer()}].
figures({_, Work, Queued, unknown, _}) ->
    [{reductions, Work}, {queue_length, Queued}];
figures({_, Work, Queued, {Memory, Binaries, Ties}, _}) ->
    [{reductions, Work}, {queue_length, Queued}, {memory, Memory}, {binaries, Binaries}
     | [{ties, Ties} || is_integer(Ties), Ties > 0]].

%% These cost more, so only a census has them.
-spec details(entry(), [{pid(), pos_integer()}]) -> [tuple()].
details({Pid, _, _, Weight, _} = Entry, Owners) ->
    {ties, _, LeastTies} = lists:keyfind(ties, 1, ?RACES),
    Monitored = [Party || score(ties, Entry) >= LeastTies, Party <- erltrace_agent_scales:monitored(Pid, Weight)],
    [Fact || {Party, Times} <- most_common(1, Monitored),
             Fact <- [{monitors, length(Monitored)}, {monitored, Party}, {monitored_times, Times}]]
        ++ [Fact || {Owner, Count} <- Owners, Owner =:= Pid, Fact <- [{ports, Count} | usual_peer(Pid)]]
        ++ [{stack, Stack} || {_, [_ | _] = Stack} <- [process_info(Pid, current_stacktrace)],
                              not lists:any(fun erltrace_agent_facts:is_ours/1, Stack)].

-spec usual_peer(pid()) -> [{peer, term()}].
usual_peer(Owner) ->
    Ports = lists:reverse(lists:sort([Port || Port <- erltrace_agent_scales:links(Owner), is_port(Port)])),
    Peers = [Peer || Port <- lists:sublist(Ports, ?MOST_ASKED), Peer <- erltrace_agent_sockets:peer(Port)],
    [{peer, Peer} || {Peer, Times} <- most_common(1, Peers), Times > 1].

-spec port_owners(usage()) -> [{pid(), pos_integer()}].
port_owners(#{first_ports := First}) ->
    Owner = fun(Port) -> [Pid || {_, Pid} <- [erlang:port_info(Port, connected)], is_pid(Pid)] end,
    [Counted || erlang:system_info(port_count) >= First + ?NOTABLE_PORTS,
                {_, Count} = Counted <- most_common(?MOST_OWNERS, erltrace_agent_pace:flatmap(Owner, erlang:ports())),
                Count >= ?NOTABLE_PORTS].

-spec most_common(pos_integer(), [Term]) -> [{Term, pos_integer()}].
most_common(Count, Terms) ->
    Counts = erltrace_agent_pace:fold(fun(Term, Sum) -> Sum#{Term => maps:get(Term, Sum, 0) + 1} end, #{}, Terms),
    erltrace_agent_pace:top(Count, fun({_, Times}) -> Times end, maps:to_list(Counts)).
