%% SPDX-License-Identifier: GPL-2.0-or-later
%% Weighs a process. The VM adds up its messages, monitors and links one by one, and does nothing else on that scheduler
%% meanwhile. So what is known to have very many of them is not asked.
-module(erltrace_agent_scales).
-export([weigh/1, monitored/1, monitored/2]).
-export_type([weight/0]).

-define(MOST_MESSAGES, 100000).
%% So many bytes are about 100,000 monitors.
-define(MOST_TIES, 8000000).
%% The weight of one that may have more is used again for so many times as long as it took to find.
-define(REST_FACTOR, 200).
%% Any process has nearly so many bytes beside its heap.
-define(OWN_BYTES, 1024).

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
            Weight = weight(process_info(Pid, [memory, message_queue_len, garbage_collection_info])),
            Took = erlang:monotonic_time(millisecond) - Now,
            is_heavy(Weight) andalso put({?MODULE, Pid}, {Now + ?REST_FACTOR * Took, Weight}),
            Weight;
        _ ->
            unknown
    end.

-spec is_heavy(weight() | unknown) -> boolean().
is_heavy({_, _, Ties}) when is_integer(Ties) -> Ties > ?MOST_TIES;
is_heavy({Memory, _, unknown}) -> Memory > ?MOST_TIES;
is_heavy(unknown) -> false.

-spec weight([tuple()] | undefined) -> weight() | unknown.
weight([{_, Memory}, {_, Queued}, {_, Words}]) ->
    Bytes = fun(Areas) -> erlang:system_info(wordsize) * lists:sum([N || {Area, N} <- Words, lists:member(Area, Areas)])
            end,
    Heap = Bytes([heap_block_size, old_heap_block_size, mbuf_size]),
    {Memory, Bytes([bin_vheap_size, bin_old_vheap_size]),
     if Queued =:= 0 -> max(0, Memory - Heap - ?OWN_BYTES); true -> unknown end};
weight(undefined) ->
    unknown.

%% What each of its monitors is on. It is empty if they may be too many.
-spec monitored(pid()) -> [pid() | port() | {atom(), node()}].
monitored(Pid) -> monitored(Pid, weigh(Pid)).

-spec monitored(pid(), weight() | unknown) -> [pid() | port() | {atom(), node()}].
monitored(Pid, Weight) ->
    [Party || Weight =/= unknown, not is_heavy(Weight), {_, Monitors} <- [process_info(Pid, monitors)],
              {_, Address} <- Monitors, Party <- [erltrace_agent_roster:recipient(Address)], Party =/= undefined].
