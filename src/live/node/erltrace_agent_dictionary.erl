%% SPDX-License-Identifier: GPL-2.0-or-later
%% Reads a few keys of another process's dictionary. Before OTP 26.2 a dictionary can only be copied whole, with a
%% shared part once for each mention. Nothing tells the size of that copy beforehand, and nothing can stop it: 1 KB of
%% nested tuples holds up a scheduler for good. So there we read none unless the user has asked for it.
-module(erltrace_agent_dictionary).
-export([access/1, notices/2, read/3, read/4, heap_words/1, initial_call/1, ancestors/1, label/1]).
-export_type([access/0, entries/0]).

%% Even on request, a dictionary is not copied from a heap of more words than this. Rows that all point to one large
%% term then take at most 64 MiB.
-define(SMALL_HEAP, 8192).
-define(MOST_ANCESTORS, 32).

%% How a recording reads dictionaries: key by key, whole, or not at all.
-type access() :: keys | whole | none.
%% A process that has ended has no entries.
-type entries() :: [{atom(), term()}] | unread.

-dialyzer({nowarn_function, [access/1, read/4]}).
-spec access(erltrace_agent:job()) -> access().
access(#{copies_dictionaries := MayCopy}) ->
    try process_info(self(), {dictionary, key}) of
        _ -> keys
    catch
        error:badarg when MayCopy -> whole;
        error:badarg -> none
    end.

%% A command's processes start during its recording, so their spawns tell most of what is not read.
-spec notices(erltrace_agent:job(), access()) -> [string()].
notices(#{snapshot := Snapshot, subject := Subject}, Access) ->
    ["Labels, child ids and the tree of supervisors are not recorded: before OTP 26.2, reading a process's dictionary "
     "can stall the node. --copy-dictionaries takes that risk" || Snapshot, Subject =/= command, Access =:= none].

-spec read(access(), pid(), [atom()]) -> entries().
read(Access, Pid, Keys) ->
    case read(Access, Pid, Keys, []) of
        {Entries, []} -> Entries;
        gone -> []
    end.

%% Also gives these items of process_info/2. The process has to be scheduled for each question, and that is most of
%% what a snapshot costs, so we ask as few as we can.
-spec read(access(), pid(), [atom()], [atom()]) -> {entries(), [{atom(), term()}]} | gone.
read(keys, Pid, Keys, Items) ->
    case process_info(Pid, Items ++ [{dictionary, Key} || Key <- Keys]) of
        undefined -> gone;
        Answers -> {[{Key, Value} || {{dictionary, Key}, Value} <- Answers], lists:sublist(Answers, length(Items))}
    end;
read(Access, Pid, Keys, Items) ->
    case process_info(Pid, [dictionary || Access =:= whole, heap_words(Pid) =< ?SMALL_HEAP] ++ Items) of
        [{dictionary, All} | Answers] -> {[Row || Key <- Keys, {_, _} = Row <- [lists:keyfind(Key, 1, All)]], Answers};
        undefined -> gone;
        Answers -> {unread, Answers}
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
    case Entries =/= unread andalso lists:keyfind(Key, 1, Entries) of
        {_, Value} -> Value;
        false -> undefined
    end.
