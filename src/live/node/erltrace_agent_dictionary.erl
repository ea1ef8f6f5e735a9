%% SPDX-License-Identifier: GPL-2.0-or-later
%% Reads a few keys of another process's dictionary, without ever copying a large one.
-module(erltrace_agent_dictionary).
-export([read/2, read/3, heap_words/1, initial_call/1, ancestors/1, label/1]).
-export_type([entries/0]).

%% The dictionary's terms are on the process's heap, but a copy has a shared part once for each mention. In this many
%% words, rows that all point to one large term take at most 64 MiB to copy.
-define(SMALL_HEAP, 8192).
-define(MOST_ANCESTORS, 32).

%% A process that has ended has no entries.
-type entries() :: [{atom(), term()}] | too_large.

-spec read(pid(), [atom()]) -> entries().
read(Pid, Keys) ->
    case read(Pid, Keys, []) of
        {Entries, []} -> Entries;
        gone -> []
    end.

%% Also gives these items of process_info/2. The process has to be scheduled for each question, and that is most of
%% what a snapshot costs, so we ask as few as we can. Before OTP 26.2 a dictionary can only be had whole.
-dialyzer({nowarn_function, [read/3, read_keys/3]}).
-spec read(pid(), [atom()], [atom()]) -> {entries(), [{atom(), term()}]} | gone.
read(Pid, Keys, Items) ->
    case erlang:system_info(otp_release) of
        "26" -> try read_keys(Pid, Keys, Items) catch error:badarg -> read_whole(Pid, Keys, Items) end;
        Release when Release > "26" -> read_keys(Pid, Keys, Items);
        _ -> read_whole(Pid, Keys, Items)
    end.

-spec read_keys(pid(), [atom()], [atom()]) -> {entries(), [{atom(), term()}]} | gone.
read_keys(Pid, Keys, Items) ->
    case process_info(Pid, Items ++ [{dictionary, Key} || Key <- Keys]) of
        undefined -> gone;
        Answers -> {[{Key, Value} || {{dictionary, Key}, Value} <- Answers], lists:sublist(Answers, length(Items))}
    end.

-spec read_whole(pid(), [atom()], [atom()]) -> {entries(), [{atom(), term()}]} | gone.
read_whole(Pid, Keys, Items) ->
    case process_info(Pid, [dictionary || heap_words(Pid) =< ?SMALL_HEAP] ++ Items) of
        [{dictionary, All} | Answers] -> {[Row || Key <- Keys, {_, _} = Row <- [lists:keyfind(Key, 1, All)]], Answers};
        undefined -> gone;
        Answers -> {too_large, Answers}
    end.

%% The words that are in use. Unlike total_heap_size, these sizes can be read without scheduling the process.
-spec heap_words(pid()) -> non_neg_integer().
heap_words(Pid) ->
    lists:sum([Words || {_, Sizes} <- [process_info(Pid, garbage_collection_info)], {Area, Words} <- Sizes,
                        Area =:= heap_size orelse Area =:= old_heap_size orelse Area =:= mbuf_size]).

%%% The keys. A program may put anything under them, so their values are checked.

-spec initial_call(entries()) -> mfa() | undefined.
initial_call(Entries) ->
    case value('$initial_call', Entries) of
        {M, F, A} = MFA when is_atom(M), is_atom(F), is_integer(A), A >= 0, A =< 255 -> MFA;
        _ -> undefined
    end.

%% The nearest come first.
-spec ancestors(entries()) -> [pid() | atom()].
ancestors(Entries) ->
    case value('$ancestors', Entries) of
        List when length(List) > 0 -> [Who || Who <- lists:sublist(List, ?MOST_ANCESTORS), is_pid(Who) or is_atom(Who)];
        _ -> []
    end.

%% RabbitMQ labelled its processes before OTP could, under a key of its own.
-spec label(entries()) -> term().
label(Entries) ->
    case value('$process_label', Entries) of
        undefined -> value(process_name, Entries);
        Label -> Label
    end.

-spec value(atom(), entries()) -> term().
value(Key, Entries) ->
    case Entries =/= too_large andalso lists:keyfind(Key, 1, Entries) of
        {_, Value} -> Value;
        false -> undefined
    end.
