%% SPDX-License-Identifier: GPL-2.0-or-later
%% Which processes and ports have been described, and which are due. The courier adds those that the recorder has
%% seen in events, and the snapshot takes them from here. They share tables, so that no mailbox grows if the
%% snapshot falls behind.
-module(erltrace_agent_roster).
-export([new/0, note/2, recipient/1, schedule/3, take_due/2, remember/3, recall/2, count/1, forget/2]).
-export_type([roster/0, party/0]).

%% A newcomer is left alone this long, so that it can set its label.
-define(MOMENT_MS, 50).
%% Beyond this many that are due, a newcomer is not noted.
-define(MOST_DUE, 100000).

-type party() :: pid() | port().
%% Known has {Party, Note} for each that was noted. Due has {Party, When, Delay} for each that awaits a look.
-opaque roster() :: {Known :: ets:tid(), Due :: ets:tid()}.

-spec new() -> roster().
new() -> {ets:new(erltrace_known, [public]), ets:new(erltrace_due, [public])}.

%% Who gets a message with this address.
-spec recipient(term()) -> term().
recipient(Name) when is_atom(Name) -> whereis(Name);
recipient({Name, Node}) when is_atom(Name), Node =:= node() -> whereis(Name);
recipient(Other) -> Other.

%% Takes any term, and ignores what is no process or port of this node.
-spec note(roster(), term()) -> term().
note({Known, Due} = Roster, Party) when is_pid(Party) orelse is_port(Party), node(Party) =:= node() ->
    ets:member(Known, Party) orelse ets:info(Due, size) >= ?MOST_DUE orelse
        (ets:insert_new(Known, {Party, new}) andalso schedule(Roster, Party, ?MOMENT_MS));
note(_, _) ->
    ok.

-spec schedule(roster(), party(), pos_integer()) -> true.
schedule({_, Due}, Party, Delay) ->
    ets:insert(Due, {Party, erlang:monotonic_time(millisecond) + Delay, Delay}).

%% Those that are due by this monotonic time, each with the delay that it was scheduled with.
-spec take_due(roster(), integer() | infinity) -> [{party(), pos_integer()}].
take_due({_, Due}, Time) ->
    Taken = ets:select(Due, [{{'$1', '$2', '$3'}, [{'=<', '$2', Time}], [{{'$1', '$3'}}]}]),
    lists:foreach(fun({Party, _}) -> ets:delete(Due, Party) end, Taken),
    Taken.

-spec remember(roster(), party(), term()) -> true.
remember({Known, _}, Party, Note) -> ets:insert(Known, {Party, Note}).

-spec recall(roster(), party()) -> term().
recall({Known, _}, Party) ->
    case ets:lookup(Known, Party) of
        [{_, Note}] -> Note;
        [] -> new
    end.

-spec count(roster()) -> non_neg_integer().
count({Known, _}) -> ets:info(Known, size).

%% Forgets all but these.
-spec forget(roster(), Living :: #{party() => true}) -> term().
forget({Known, _}, Living) ->
    Parties = ets:select(Known, [{{'$1', '_'}, [], ['$1']}]),
    [ets:delete(Known, Party) || Party <- Parties, not is_map_key(Party, Living)].
