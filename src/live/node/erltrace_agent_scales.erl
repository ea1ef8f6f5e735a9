%% SPDX-License-Identifier: GPL-2.0-or-later
%% Weighs a process. The VM adds up its messages, monitors and links one by one, and does nothing else on that scheduler
%% meanwhile. So what may have very many of them is not asked.
-module(erltrace_agent_scales).
-export([weigh/1, monitored/1, monitored/2, links/1, excess_of_ties/0]).
-export_type([weight/0]).

-define(MOST_MESSAGES, 100000).
%% So many bytes are about 100,000 monitors.
-define(MOST_TIES, 8000000).
%% The weight of one that may have more is used again for so many times as long as it took to find.
-define(REST_FACTOR, 200).
%% Any process has nearly so many bytes beside its heap.
-define(OWN_BYTES, 1024).
%% No process can have too many while the node's allocator of them has no more than so many bytes, beside so many for
%% each process. Nor can one that has made fewer reductions than this.
-define(MOST_NODE_TIES, 32000000).
-define(USUAL_TIES, 1500).
-define(FEW_REDUCTIONS, 100000).
%% The allocator is asked again after so long.
-define(FRESH_MS, 500).

%% The bytes of the process, of the binaries that it refers to, and of its monitors and links. Messages can lie outside
%% the heap too, so the last are known only while it has none.
-type weight() :: {Memory :: pos_integer(), Binaries :: non_neg_integer(), Ties :: non_neg_integer() | unknown}.

-spec weigh(pid()) -> weight() | unknown.
weigh(Pid) ->
    Now = erlang:monotonic_time(millisecond),
    case {get({?MODULE, Pid}), process_info(Pid, message_queue_len)} of
        {{Until, Weight}, _} when Now < Until ->
            Weight;
        {_, {_, Queued}} when Queued =< ?MOST_MESSAGES ->
            Items = [memory || is_safe_to_ask(Pid)] ++ [message_queue_len, garbage_collection_info],
            Weight = weight(process_info(Pid, Items)),
            Took = erlang:monotonic_time(millisecond) - Now,
            is_heavy(Weight) andalso put({?MODULE, Pid}, {Now + ?REST_FACTOR * Took, Weight}),
            Weight;
        _ ->
            unknown
    end.

-spec is_safe_to_ask(pid()) -> boolean().
is_safe_to_ask(Pid) -> excess_of_ties() =:= [] orelse process_info(Pid, reductions) < {reductions, ?FEW_REDUCTIONS}.

%% The bytes of the node's monitors, links, timers and messages, if one process may have too many of those.
-spec excess_of_ties() -> [pos_integer()].
excess_of_ties() ->
    Now = erlang:monotonic_time(millisecond),
    case get(excess_of_ties) of
        {Until, Excess} when Now < Until ->
            Excess;
        _ ->
            Bytes = used_bytes(erlang:system_info({allocator_sizes, fix_alloc})),
            Excess = [Bytes || Bytes > ?MOST_NODE_TIES + ?USUAL_TIES * erlang:system_info(process_count)],
            put(excess_of_ties, {Now + ?FRESH_MS, Excess}),
            Excess
    end.

-spec used_bytes(list() | false) -> non_neg_integer().
used_bytes(false) ->
    0;
used_bytes(Instances) ->
    lists:sum([element(2, Size) || {instance, _, Areas} <- Instances, {_, [_ | _] = Facts} <- Areas,
                                   {blocks, Kinds} <- Facts, {_, Sizes} <- Kinds, Size <- Sizes,
                                   element(1, Size) =:= size]).

-spec is_heavy(weight() | unknown) -> boolean().
is_heavy({_, _, Ties}) when is_integer(Ties) -> Ties > ?MOST_TIES;
is_heavy({Memory, _, unknown}) -> Memory > ?MOST_TIES;
is_heavy(unknown) -> false.

-spec weight([tuple()] | undefined) -> weight() | unknown.
weight([{memory, Memory}, {_, Queued}, _] = [_ | Rest]) ->
    {Least, Binaries, _} = weight(Rest),
    {Memory, Binaries, if Queued =:= 0 -> max(0, Memory - Least); true -> unknown end};
weight([_, {_, Words}]) ->
    Bytes = fun(Areas) -> erlang:system_info(wordsize) * lists:sum([N || {Area, N} <- Words, lists:member(Area, Areas)])
            end,
    {?OWN_BYTES + Bytes([heap_block_size, old_heap_block_size, mbuf_size]),
     Bytes([bin_vheap_size, bin_old_vheap_size]), unknown};
weight(undefined) ->
    unknown.

%% What each of its monitors is on. It is empty if they may be too many.
-spec monitored(pid()) -> [pid() | port() | {atom(), node()}].
monitored(Pid) -> monitored(Pid, weigh(Pid)).

-spec monitored(pid(), weight() | unknown) -> [pid() | port() | {atom(), node()}].
monitored(Pid, Weight) ->
    [Party || {_, Address} <- ask(Pid, Weight, monitors), Party <- [erltrace_agent_roster:recipient(Address)],
              Party =/= undefined].

%% It is empty if they may be too many.
-spec links(pid()) -> [pid() | port()].
links(Pid) -> ask(Pid, weigh(Pid), links).

-spec ask(pid(), weight() | unknown, monitors | links) -> list().
ask(Pid, Weight, Item) ->
    [Tie || Weight =/= unknown, not is_heavy(Weight), is_safe_to_ask(Pid), {_, Ties} <- [process_info(Pid, Item)],
            Tie <- Ties].
