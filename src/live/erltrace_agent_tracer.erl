%% SPDX-License-Identifier: GPL-2.0-or-later
%% Takes the events, enforces the limits, and passes batches of records to the courier.
%% It must never wait, since its mailbox would grow meanwhile. At a limit it exits, which ends tracing at once and
%% frees its mailbox. Clearing a process's flags would have to wait until that process leaves its scheduler.
-module(erltrace_agent_tracer).
-export([run/1, end_round/1, finish/2, write_off_freed/1]).

%% Bytes under way to the helper. One large event can exceed this.
-define(CREDIT, 786432).
-define(BATCH, 65536).
%% Bytes of events that wait for the tracer, or that it has handled and the VM has not freed yet.
-define(MOST_BACKLOG, 33554432).
%% The backlog is weighed at each event of BATCH bytes or more, and else after at least this many events.
-define(WEIGH_EVERY, 32).

-type job() :: erltrace_agent:job().
%% The events so far, the latest second of the clock, and the events in that second. Evidence is not counted.
-type counts() :: {Seen :: non_neg_integer(), Second :: non_neg_integer(), InSecond :: non_neg_integer()}.
%% Dropped counts the records lost before Records, which are newest first and take Size bytes.
%% Credit is spent a batch at a time, so there are no records while there is no credit.
-type batch() :: {Credit :: integer(), Dropped :: non_neg_integer(), Records :: [binary()], Size :: non_neg_integer()}.

-spec run(job()) -> no_return().
run(#{patterns := Patterns, hooks := Hooks} = Job) ->
    %% The tracer collects all its garbage each time, so it keeps no more than it needs.
    Needed = maps:with([courier, count, rate, unfreed, roster, asked, hints, sockets, secrets], Job),
    forward(Needed#{wanted => erltrace_agent_hooks:wanted(Patterns, Hooks)}, {0, 0, 0}, 0, {?CREDIT, 0, [], 0}).

%% Has the tracer send a batch that is not full yet.
-spec end_round(pid()) -> term().
end_round(Tracer) -> Tracer ! round.

%% Tracing must have been turned off. The tracer exits with {stopped, Why} after the last event.
-spec finish(pid(), erltrace_agent:reason()) -> term().
finish(Tracer, Why) ->
    await_schedulers(),
    Tracer ! {finish, Why}.

%% WeighIn counts down the events until the backlog is weighed again.
-spec forward(job(), counts(), integer(), batch()) -> no_return().
forward(#{count := Count} = Job, {Count, _, _}, _, Batch) ->
    stop(Job, Batch, {count, Count});
forward(Job, Counts, WeighIn, {_, _, _, Size} = Batch) when Size >= ?BATCH ->
    forward(Job, Counts, WeighIn, flush(Job, Batch));
forward(Job, Counts, WeighIn, {Credit, Dropped, Records, Size} = Batch) ->
    receive
        {credit, More} ->
            forward(Job, Counts, WeighIn, {Credit + More, Dropped, Records, Size});
        {bind, Scheduler} ->
            erltrace_agent_lookouts:bind(Scheduler),
            forward(Job, Counts, WeighIn, Batch);
        round when Records =/= []; Dropped > 0, Credit > 0 ->
            %% An idle process collects no garbage, so it would hold on to its last events.
            garbage_collect(),
            forward(Job, Counts, WeighIn, flush(Job, Batch));
        round ->
            forward(Job, Counts, WeighIn, Batch);
        {finish, Why} ->
            stop(Job, Batch, Why);
        Event ->
            case weigh(Job, WeighIn, Event) of
                {stop, Why} -> give_up(Job, Counts, Batch, Why);
                Next -> admit(records_of(Event, Job), Job, Counts, Next, Batch)
            end
    end.

-spec records_of(tuple(), job()) -> [{event | evidence, tuple()}].
records_of(Event, #{wanted := Wanted, sockets := Sockets, secrets := Secrets}) ->
    case erltrace_agent_secrets:is_of_keeper(Secrets, Event) of
        true -> [];
        false -> erltrace_agent_sockets:pass(Sockets, erltrace_agent_hooks:unpack(Event, Wanted))
    end.

-spec admit([{event | evidence, tuple()}], job(), counts(), integer(), batch()) -> no_return().
admit([], Job, Counts, WeighIn, Batch) ->
    forward(Job, Counts, WeighIn, Batch);
admit([{Kind, Record} | Rest], #{asked := Asked, rate := Rate} = Job, Counts, WeighIn, Batch) ->
    case erltrace_agent_children:is_our_doing(Asked, Record) orelse count(Kind, Record, Counts) of
        true -> admit(Rest, Job, Counts, WeighIn, Batch);
        {_, _, InSecond} when InSecond > Rate -> give_up(Job, Counts, Batch, {rate, Rate});
        Next -> admit(Rest, Job, Next, WeighIn, add(Job, Record, Batch))
    end.

-spec count(event | evidence, tuple(), counts()) -> counts().
count(evidence, _, Counts) ->
    Counts;
count(event, Record, {Seen, Latest, InSecond}) ->
    {Mega, Seconds, _} = element(tuple_size(Record), Record),
    case Mega * 1000000 + Seconds of
        Second when Second > Latest -> {Seen + 1, Second, 1};
        _ -> {Seen + 1, Latest, InSecond + 1}
    end.

-spec add(job(), tuple(), batch()) -> batch().
add(_, _, {Credit, Dropped, [], 0}) when Credit =< 0 ->
    {Credit, Dropped + 1, [], 0};
add(#{roster := Roster, hints := Hints, secrets := Secrets}, Record, {Credit, Dropped, Records, Size}) ->
    erltrace_agent_roster:note_parties(Roster, Record),
    erltrace_agent_mailboxes:hint(Hints, Record),
    Whole = erlang:external_size(Record),
    Encoded = erltrace_agent_secrets:encode(Secrets, Record, Whole),
    %% Our own copy of a large event goes at once.
    Whole >= ?BATCH andalso garbage_collect(),
    {Credit, Dropped, [Encoded | Records], Size + byte_size(Encoded)}.

-spec flush(job(), batch()) -> batch().
flush(#{courier := Courier}, {Credit, Dropped, Records, Size}) ->
    erltrace_agent_courier:post(Courier, self(), Dropped, lists:reverse(Records), Size),
    {Credit - Size, 0, [], 0}.

-spec stop(job(), batch(), erltrace_agent:reason()) -> no_return().
stop(Job, Batch, Why) ->
    flush(Job, Batch),
    exit({stopped, Why}).

%% Reports the event in hand and those that wait as lost, except those past the event limit.
-spec give_up(job(), counts(), batch(), erltrace_agent:reason()) -> no_return().
give_up(#{count := Count} = Job, {Seen, _, _} = Counts, Batch, Why) ->
    receive
        Control when element(1, Control) =/= trace_ts; Control =:= round -> give_up(Job, Counts, Batch, Why)
    after 0 ->
        flush(Job, Batch),
        {message_queue_len, Waiting} = process_info(self(), message_queue_len),
        stop(Job, {0, min(Seen + 1 + Waiting, Count) - Seen, [], 0}, Why)
    end.

%%% The node's memory

%% Returns after how many more events to weigh the backlog.
-spec weigh(job(), integer(), tuple()) -> integer() | {stop, erltrace_agent:reason()}.
weigh(#{unfreed := Sum}, WeighIn, Event) ->
    %% One event by itself is no backlog, however large it is.
    Bytes = min(erts_debug:flat_size(Event) * erlang:system_info(wordsize), ?MOST_BACKLOG div 2),
    Unfreed = atomics:add_get(Sum, 1, Bytes),
    if
        WeighIn =< 1; Bytes >= ?BATCH -> weigh_backlog(Unfreed);
        true -> WeighIn - 1
    end.

%% Events wait in our mailbox if the node makes them faster than we can even discard them. Their size is
%% our memory less our heap. The VM visits each to add that up, so a long queue is weighed less often.
-spec weigh_backlog(integer()) -> pos_integer() | {stop, erltrace_agent:reason()}.
weigh_backlog(Unfreed) ->
    [{_, Waiting}, {_, Memory}, {_, HeapWords}] = process_info(self(), [message_queue_len, memory, total_heap_size]),
    case Unfreed + Memory - HeapWords * erlang:system_info(wordsize) of
        Backlog when Backlog > ?MOST_BACKLOG -> {stop, {backlog, Backlog div 1048576}};
        _ -> max(?WEIGH_EVERY, Waiting div 4)
    end.

%% An event's memory belongs to the scheduler that made it, which takes it back only between two turns.
%% So a long turn piles up events even if the tracer keeps pace. The tracer adds each event to Unfreed, and the
%% guard subtracts it here once every scheduler has been between turns. Asking wakes them all, so small sums wait.
-spec write_off_freed(atomics:atomics_ref()) -> ok.
write_off_freed(Unfreed) ->
    case atomics:get(Unfreed, 1) of
        Bytes when Bytes > ?MOST_BACKLOG div 32 -> await_schedulers(), atomics:sub(Unfreed, 1, Bytes);
        _ -> ok
    end.

%% Returns when each scheduler has ended its present turn, and delivered the events made in it.
-spec await_schedulers() -> ok.
await_schedulers() ->
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> ok end.
