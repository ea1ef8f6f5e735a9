%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds the processes that --processes or --state gives by a role, a label or a peer: first those that match now, and
%% then, round by round, those that come to match. Only the recorder knows roles, so it is sent each new description,
%% and live/choice.c chooses among them.
-module(erltrace_agent_scout).
-export([run/1]).
-export_type([search/0, match/0]).

%% After a round we rest this many times as long as it took, and at least so long.
-define(REST_FACTOR, 30).
-define(LEAST_REST_MS, 25).
%% A process is looked at when its age in rounds is a power of two, and once in so many rounds from then on.
-define(CYCLE, 64).
%% Processes that are described and sent together.
-define(CHUNK, 250).
%% The dead are forgotten when they outnumber the living by this many.
-define(SLACK, 5000).

%% With `waits`, it need not match at the start. `peer` is what the text means if it is an address.
%% Only a search for --state has a path, and a name under which a server would be recorded without us.
-type search() :: #{text := string(), waits := boolean(), peer := erltrace_agent_peers:peer() | none,
                    path => erltrace_agent_states:path(), name => atom()}.

-type match() :: {search(), pid()}.

%% `known` has {Digest, FirstRound} or `chosen` for each process, and the peer of each port that has one.
-type state() :: #{view := erltrace_agent:view(),
                   searches := [search()],
                   inquiry := erltrace_agent_children:inquiry(),
                   known := erltrace_agent_roster:roster(),
                   round := non_neg_integer(),
                   lacking := [string()],     % what notices have said that latecomers lack
                   unmet := [search()]}.      % nothing has matched these so far

-spec run(erltrace_agent:view()) -> ok.
run(#{guard := Guard, targets := Targets, spared := Spared} = View) ->
    Searches = [Search || {search, Search} <- Targets],
    put(waited_us, 0),
    Known = erltrace_agent_roster:new(),
    lists:foreach(fun(Party) -> erltrace_agent_roster:remember(Known, Party, chosen) end, Spared),
    %% The inquiry's records come here and wait, since any record would start a file that may yet be refused.
    {Matches, State} = survey(#{view => View, searches => Searches, known => Known, round => 0,
                                unmet => Searches, lacking => [],
                                inquiry => erltrace_agent_children:new(View#{courier := self()})}),
    Guard ! {found, Matches, [Text || #{text := Text, waits := false} <- map_get(unmet, State)]},
    receive tracing -> follow(State, 0) end.

-spec follow(state(), RestMs :: timeout()) -> ok.
follow(#{view := #{courier := Courier}, unmet := Unmet} = State, RestMs) ->
    receive
        {post, _, _} = Post -> Courier ! Post, follow(State, RestMs);
        tracing_ended -> follow(State, infinity);
        finish -> erltrace_agent_courier:post(Courier, [erltrace_agent:notice(["No process has matched ", Text])
                                                        || #{text := Text} = Search <- Unmet,
                                                           not is_map_key(path, Search)])
    after RestMs ->
        Began = own_time_us(),
        {Matches, Surveyed} = survey(State),
        Next = admit(Matches, Surveyed),
        follow(Next, max(?LEAST_REST_MS, ?REST_FACTOR * (own_time_us() - Began) div 1000))
    end.

%% This clock stands still while we wait for the recorder, which costs the node nothing.
-spec own_time_us() -> integer().
own_time_us() -> erlang:monotonic_time(microsecond) - get(waited_us).

%% We wait for the guard to set their flags, so that its time counts as ours.
-spec admit([match()], state()) -> state().
admit([], State) ->
    State;
admit(Matches, #{view := #{guard := Guard, courier := Courier, targets := Targets}, lacking := Told} = State) ->
    Lacking = lists:usort(lists:flatmap(fun(Match) -> lacking(Match, lists:member(all, Targets)) end, Matches)) -- Told,
    Notices = [["Processes that came to match later lack their ", What, " from before they were found"]
               || What <- Lacking],
    erltrace_agent_courier:post(Courier, lists:map(fun erltrace_agent:notice/1, Notices)),
    Guard ! {admit, self(), Matches},
    receive admitted -> ok; tracing_ended -> self() ! tracing_ended end,
    State#{lacking := Lacking ++ Told}.

%% What the recording has missed of a process that is found only now.
-spec lacking(match(), TracesAll :: boolean()) -> [string()].
lacking({#{name := Name}, Pid}, true) -> ["states" || whereis(Name) =/= Pid];
lacking(_, _) -> ["events"].

%% Returns the matches of the processes that have had none before.
-spec survey(state()) -> {[match()], state()}.
survey(#{searches := Searches, known := Known, round := Round, unmet := Unmet} = State) ->
    Processes = processes(),
    Peers = [{Search, Peer} || #{peer := {_, _} = Peer} = Search <- Searches],
    Ports = [Port || Peers =/= [], Port <- erlang:ports()],
    Due = [Pid || Pid <- Processes, is_due(erltrace_agent_roster:recall(Known, Pid), Round)],
    Matches = erltrace_agent_peers:find(Peers, Ports, Known) ++ choose(Due, #{}, State),
    New = [Match || {_, Pid} = Match <- Matches, erltrace_agent_roster:recall(Known, Pid) =/= chosen],
    lists:foreach(fun({_, Pid}) -> erltrace_agent_roster:remember(Known, Pid, chosen) end, New),
    forget_the_dead(Processes, Ports, State),
    Spared = map_get(spared, map_get(view, State)),
    {New, State#{round := Round + 1, unmet := Unmet -- [Search || {Search, Pid} <- Matches,
                                                                  not lists:member(Pid, Spared)]}}.

-spec is_due(new | chosen | {term(), integer()}, non_neg_integer()) -> boolean().
is_due({_, First}, Round) -> Age = Round - First, Age band (Age - 1) =:= 0 orelse Age rem ?CYCLE =:= 0;
is_due(Note, _) -> Note =:= new.

-spec forget_the_dead([pid()], [port()], state()) -> term().
forget_the_dead(Processes, Ports, #{known := Known, inquiry := Inquiry}) ->
    case erltrace_agent_roster:count(Known) > 2 * (length(Processes) + length(Ports)) + ?SLACK of
        true ->
            Living = maps:from_list([{Party, true} || Party <- Processes ++ Ports]),
            erltrace_agent_roster:forget(Known, Living),
            erltrace_agent_children:forget(Inquiry, Living);
        false ->
            ok
    end.

%% A supervisor is asked for its children only when one of them is new or has changed.
-spec choose([pid()], erltrace_agent_children:families(), state()) -> [match()].
choose([], _, _) ->
    [];
choose(Pids, Earlier, #{view := #{access := Access}, inquiry := Inquiry} = State) ->
    {Chunk, Rest} = erltrace_agent_snapshot:split(?CHUNK, Pids),
    Surroundings = erltrace_agent_facts:surroundings(),
    News = [{Pid, Facts, Parent}
            || Pid <- Chunk,
               #{facts := Own, passing := Passing, parent := Parent}
                   <- [erltrace_agent_facts:describe(Pid, Access, Surroundings)],
               Facts <- [Own ++ [Running || {running, _} = Running <- Passing]], is_news(Pid, Facts, State)],
    Families = erltrace_agent_children:look_up([Parent || {_, _, Parent} <- News], Earlier, Inquiry),
    ask([{process, Pid, Facts ++ as_child(Pid, Parent, Families, State), erlang:timestamp()}
         || {Pid, Facts, Parent} <- News], State) ++ choose(Rest, Families, State).

%% If the supervisor is busy, the process loses its digest, and so is news again at the next look.
-spec as_child(pid(), pid() | undefined, erltrace_agent_children:families(), state()) -> Facts :: list().
as_child(Pid, Parent, Families, #{known := Known}) ->
    {Facts, Gaps} = erltrace_agent_children:facts(Pid, Parent, Families),
    {_, First} = erltrace_agent_roster:recall(Known, Pid),
    Gaps =:= [] orelse erltrace_agent_roster:remember(Known, Pid, {none, First}),
    Facts.

%% Those that ran before us count as old, and are spread over the cycle.
-spec is_news(pid(), list(), state()) -> boolean().
is_news(Pid, Facts, #{known := Known, round := Round}) ->
    Digest = erlang:phash2(Facts),
    Before = erltrace_agent_roster:recall(Known, Pid),
    Note = case Before of
               {_, First} -> {Digest, First};
               new when Round =:= 0 -> {Digest, -?CYCLE - erlang:phash2(Pid, ?CYCLE)};
               new -> {Digest, Round}
           end,
    Note =/= Before andalso erltrace_agent_roster:remember(Known, Pid, Note).

-spec ask([tuple()], state()) -> [match()].
ask([], _) ->
    [];
ask(Records, #{view := #{job := #{helper := Helper}}, searches := Searches}) ->
    Texts = [unicode:characters_to_binary(Text) || #{text := Text} <- Searches],
    erlang:send(Helper, {candidates, self(), term_to_binary({Texts, Records})}, [noconnect]),
    Asked = own_time_us(),
    Choice = receive {choice, Encoded} -> binary_to_term(Encoded) end,
    put(waited_us, erlang:monotonic_time(microsecond) - Asked),
    [{lists:nth(Number, Searches), Pid} || {Number, Pid} <- Choice].
