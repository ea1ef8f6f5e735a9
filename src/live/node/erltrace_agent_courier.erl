%% SPDX-License-Identifier: GPL-2.0-or-later
%% Fetches the events from the tracer, sends them and all other records to the helper, and pauses the tracer as the
%% budget demands. It also takes the recorder's questions about what it has seen in those events.
%%
%% The helper gives each batch's size back as credit once it has passed the batch on. Without credit the events stay
%% with the tracer, whose room is bounded.
-module(erltrace_agent_courier).
-export([run/3, post/2, frame/1, flush/2, finish/1, outlet/1, write/2]).
-export_type([tracer/0, fetched/0, outlet/0]).

%% How often events are fetched, unless the tracer calls for it sooner. The addresses of a socket are asked for when
%% its first bytes have been seen, and it may not be open for long.
-define(ROUND_MS, 20).
-define(SOCKETS_ROUND_MS, 2).
-define(BATCH, 131072).

%% Bytes of events under way. On a node that is less than what makes the distribution busy by default. With a
%% command it is less than what native/refuge.h keeps a copy of.
-define(NODE_CREDIT, 786432).
-define(COMMAND_CREDIT, 8388608).
%% Bytes that one outlet may have under way.
-define(OUTLET_CREDIT, 131072).

%% The native tracer, or the process of the one in Erlang.
-type tracer() :: {module(), pid()} | pid().
%% The cost is that of all events since the last fetch. Left is the number of bytes that still wait.
-type fetched() :: {Records :: iodata(), erltrace_agent_budget:level(), CostNs :: non_neg_integer(),
                    Left :: non_neg_integer()}.

-type tables() :: #{roster := erltrace_agent_roster:roster(), hints := erltrace_agent_mailboxes:hints()}.
-type state() :: #{helper := pid(),
                   guard := pid(),
                   tracer := tracer(),
                   tables := tables(),
                   round_ms := pos_integer(),
                   budget := erltrace_agent_budget:budget(),
                   credit := integer(),
                   phase := running | paused | resuming  % whether the guard has the patterns set, or is setting them
                          | flushing | flushed}.         % tracing is off, and events do or do not wait any more

%% For a process that can afford to wait for credit, and so loses no record.
-opaque outlet() :: {Courier :: pid(), Credit :: integer()}.

-spec run(erltrace_agent:job(), pid(), tables()) -> ok.
run(#{helper := Helper, events := Events, subject := Subject} = Job, Guard, Tables) ->
    Tracer = receive {start, Given} -> Given end,
    erlang:send(Helper, {courier, self()}, [noconnect]),
    Budget = erltrace_agent_budget:new(Job),
    allow(Tracer, erltrace_agent_budget:allowance(Budget)),
    self() ! round,
    serve(#{helper => Helper, guard => Guard, tracer => Tracer, tables => Tables, phase => running,
            round_ms => case lists:member(sockets, Events) of true -> ?SOCKETS_ROUND_MS; false -> ?ROUND_MS end,
            budget => Budget,
            credit => case Subject of command -> ?COMMAND_CREDIT; _ -> ?NODE_CREDIT end}).

-spec serve(state()) -> ok.
serve(#{credit := Credit, phase := Phase, tracer := Tracer} = State) ->
    receive
        round ->
            erlang:send_after(map_get(round_ms, State), self(), round),
            serve(fetch(State));
        fetch ->
            serve(fetch(State));
        {credit, More} ->
            Credit =< 0 andalso (self() ! fetch),
            serve(State#{credit := Credit + More});
        {post, Creditor, Records} ->
            serve(send(State, Creditor, Records, 0));
        {question, Question} ->
            serve(answer(State, binary_to_term(Question)));
        Socket when is_port(Socket) ->
            serve(answer(State, {[], [], [Socket]}));
        resumed when Phase =:= resuming ->
            set_level(Tracer, 0),
            serve(State#{phase := running});
        flush ->
            serve(fetch(State#{phase := flushing}));
        no_more_questions ->
            map_get(guard, State) ! flushed,
            serve(State);
        finish ->
            ok
    end.

%% The processes and ports that are new in the events, some that got a message, and the sockets that need addresses.
-spec answer(state(), {Parties :: [term()], Receivers :: [term()], Sockets :: [term()]}) -> state().
answer(#{tables := #{roster := Roster, hints := Hints}} = State, {Parties, Receivers, Sockets}) ->
    [erltrace_agent_roster:note(Roster, erltrace_agent_roster:recipient(Party)) || Party <- Parties],
    [erltrace_agent_mailboxes:hint(Hints, erltrace_agent_roster:recipient(Receiver)) || Receiver <- Receivers],
    send(State, none, [frame(erltrace_agent_sockets:addresses(Socket)) || Socket <- Sockets], 0).

%% Creditor gets {credit, Size} when the records have been passed on.
-spec send(state(), pid() | none, iodata(), CostNs :: non_neg_integer()) -> state().
send(#{helper := Helper, budget := Budget} = State, Creditor, Records, CostNs) ->
    Size = iolist_size(Records),
    Size > 0 andalso erlang:send(Helper, {records, Creditor, Records}, [noconnect]),
    State#{budget := erltrace_agent_budget:spend(Budget, CostNs, Size)}.

%%% The events

-spec fetch(state()) -> state().
fetch(#{phase := flushed} = State) ->
    State;
fetch(#{tracer := Tracer, credit := Before} = State) ->
    {Records, Level, CostNs, Left} = fetch_from(Tracer, if Before > 0 -> ?BATCH; true -> 0 end),
    Credit = Before - iolist_size(Records),
    Left > 0 andalso Credit > 0 andalso (self() ! fetch),
    steer(send(State#{credit := Credit}, self(), Records, CostNs), Level, Left).

%% The native tracer pauses by itself when its allowance is used up. Patterns cost time even then, so the guard takes
%% them back for the pause. They are set again before it ends, and so each burst is whole from its start.
-spec steer(state(), erltrace_agent_budget:level(), non_neg_integer()) -> state().
steer(#{phase := flushing, helper := Helper} = State, _, 0) ->
    erlang:send(Helper, last_events, [noconnect]),
    State#{phase := flushed};
steer(#{phase := flushing} = State, _, _) ->
    State;
steer(#{phase := Phase, tracer := Tracer, budget := Budget, guard := Guard} = State, Level, Left) ->
    allow(Tracer, erltrace_agent_budget:allowance(Budget)),
    Next = erltrace_agent_budget:level(Budget, Level, Left),
    Next > 0 andalso Next =/= Level andalso set_level(Tracer, Next),
    case Phase of
        running when Next > 0; Level > 0 -> Guard ! pause, State#{phase := paused};
        paused when Next =:= 0 -> Guard ! resume, State#{phase := resuming};
        _ -> State
    end.

-spec fetch_from(tracer(), non_neg_integer()) -> fetched().
fetch_from({_, _}, Bytes) -> erltrace_agent_native:native_fetch(Bytes);
fetch_from(Tracer, Bytes) -> erltrace_agent_tracer:fetch(Tracer, Bytes).

-spec set_level(tracer(), erltrace_agent_budget:level()) -> term().
set_level({_, _}, Level) -> erltrace_agent_native:native_set_level(Level);
set_level(Tracer, Level) -> erltrace_agent_tracer:set_level(Tracer, Level).

-spec allow(tracer(), {integer(), integer()}) -> ok.
allow({_, _}, {CostNs, Bytes}) -> erltrace_agent_native:native_allow(CostNs, Bytes);
allow(_, _) -> ok.

%%% For the other processes

%% A record as a trace file has it. The term must be known to be small.
-spec frame(tuple()) -> iodata().
frame(Record) ->
    Term = term_to_binary(Record),
    [0, [(byte_size(Term) bsr Shift) band 255 || Shift <- [24, 16, 8, 0]], Term].

%% For records that are few, and so need no credit.
-spec post(pid(), [tuple()]) -> ok.
post(Courier, Records) ->
    Courier ! {post, none, iolist_to_binary(lists:map(fun frame/1, Records))},
    ok.

%% For the guard, once tracing is off. Returns when the recorder has all events, and has asked its last question.
-spec flush(pid(), Helper :: pid()) -> ok | {error, term()}.
flush(Courier, Helper) ->
    Courier ! flush,
    receive
        flushed -> ok;
        {'EXIT', Courier, Reason} -> {error, Reason};
        {'DOWN', _, _, Helper, _} -> {error, noconnection}
    end.

%% Returns when all that was posted has been sent.
-spec finish(pid()) -> ok.
finish(Courier) ->
    Monitor = monitor(process, Courier),
    Courier ! finish,
    receive {'DOWN', Monitor, _, _, _} -> ok end.

-spec outlet(pid()) -> outlet().
outlet(Courier) -> {Courier, ?OUTLET_CREDIT}.

-spec write(outlet(), [tuple()]) -> outlet().
write(Outlet, []) ->
    Outlet;
write({Courier, Credit}, Records) ->
    Framed = iolist_to_binary(lists:map(fun frame/1, Records)),
    Available = collect(Credit),
    Courier ! {post, self(), Framed},
    {Courier, Available - byte_size(Framed)}.

-spec collect(integer()) -> pos_integer().
collect(Credit) ->
    Patience = if Credit > 0 -> 0; true -> infinity end,
    receive {credit, More} -> collect(Credit + More) after Patience -> Credit end.
