%% SPDX-License-Identifier: GPL-2.0-or-later
%% Weighs a process. The VM adds up its messages, monitors and links one by one, and does nothing else on that scheduler
%% meanwhile. So what is known to have very many of them is not asked.
-module(erltrace_agent_scales).
-export([weigh/1, monitored/1, monitored/2]).
-export_type([weight/0]).

-define(MOST_MESSAGES, 100000).
%% So many bytes are about 100,000 monitors.
-define(MOST_TIES, 8000000).
%% Any process has nearly so many bytes beside its heap.
-define(OWN_BYTES, 1024).

%% The bytes of the process, of the binaries that it refers to, and of its monitors and links. Messages can lie outside
%% the heap too, so the last are known only while it has none.
-type weight() :: {Memory :: pos_integer(), Binaries :: non_neg_integer(), Ties :: non_neg_integer() | unknown}.

-spec weigh(pid()) -> weight() | unknown.
weigh(Pid) ->
    case process_info(Pid, message_queue_len) of
        {_, Queued} when Queued =< ?MOST_MESSAGES ->
            weight(process_info(Pid, [memory, message_queue_len, garbage_collection_info]));
        _ ->
            unknown
    end.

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
monitored(Pid, {Memory, _, Ties}) when Memory =< ?MOST_TIES; is_integer(Ties), Ties =< ?MOST_TIES ->
    [Party || {_, Monitors} <- [process_info(Pid, monitors)], {_, Address} <- Monitors,
              Party <- [erltrace_agent_roster:recipient(Address)], Party =/= undefined];
monitored(_, _) ->
    [].
