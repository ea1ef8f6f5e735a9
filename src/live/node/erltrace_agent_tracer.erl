%% SPDX-License-Identifier: GPL-2.0-or-later
%% The tracer for nodes that cannot have the native one. It makes the same records, and holds them for the courier.
%%
%% The VM copies each event whole into this process's mailbox, and holds back nobody. So the tracer never waits, and it
%% exits when its mailbox grows, which ends tracing at once and frees those events.
-module(erltrace_agent_tracer).
-export([run/3, fetch/2, set_level/2, add_after_events/2]).

%% Bytes of events that may wait in the mailbox.
-define(MOST_BACKLOG, 33554432).
%% The backlog is weighed after each event that is cut or takes so many bytes, and else after at least so many events.
-define(LARGE, 16384).
-define(WEIGH_EVERY, 32).
%% What the VM takes to copy and deliver an event is counted as this, and as twice our own time for it.
-define(UNMEASURED_NS, 1000).

%% The latest states of so many servers are remembered.
-define(MOST_DIGESTS, 10000).

-type state() :: #{guard := pid(),
                   courier := pid(),
                   term_size := pos_integer(),
                   secrets := erltrace_agent_secrets:rules(),
                   cuts_code := boolean(),
                   room := pos_integer(),
                   records := [iodata()],          % those that wait for the courier, newest first
                   size := non_neg_integer(),      % their bytes
                   dropped := non_neg_integer(),   % the events that were lost after them
                   level := erltrace_agent_budget:level(),
                   cost_ns := non_neg_integer(),   % of the events since the last fetch
                   has_called := boolean(),        % the courier has been told that a rare event waits
                   digests := #{pid() => binary()}, % of the states that were recorded since the last gap
                   weigh_in := integer()}.         % the events until the backlog is weighed again

-spec run(erltrace_agent:job(), Guard :: pid(), Courier :: pid()) -> no_return().
run(#{term_size := TermSize} = Job, Guard, Courier) ->
    serve(#{guard => Guard, courier => Courier, term_size => TermSize, room => erltrace_agent_budget:room(Job),
            records => [], digests => #{},
            secrets => erltrace_agent_secrets:rules(Job), size => 0, dropped => 0, level => 0, cost_ns => 0,
            cuts_code => lists:member(code, erltrace_agent_bulk:left_out(Job)), has_called => false, weigh_in => 0}).

%% Takes all records that wait, or with 0 none.
-spec fetch(pid(), non_neg_integer()) -> erltrace_agent_courier:fetched().
fetch(Tracer, Bytes) ->
    Monitor = monitor(process, Tracer),
    Tracer ! {fetch, Bytes > 0},
    receive
        {fetched, Fetched} -> demonitor(Monitor, [flush]), Fetched;
        {'DOWN', Monitor, _, _, _} -> receive {last_records, Records} -> {Records, 0, 0, 0} after 0 -> {[], 0, 0, 0} end
    end.

%% This only marks the place. It is the guard that makes a pause, by taking back the patterns.
-spec set_level(pid(), erltrace_agent_budget:level()) -> term().
set_level(Tracer, Level) -> Tracer ! {level, Level, erlang:timestamp()}.

%% These records then follow every event that has happened so far, which those posted to the courier need not.
-spec add_after_events(pid(), [tuple()]) -> term().
add_after_events(Tracer, Records) ->
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> Tracer ! {add, Records} end.

-spec serve(state()) -> no_return().
serve(#{courier := Courier, level := Level, cost_ns := CostNs, size := Size} = State) ->
    receive
        {fetch, true} ->
            Courier ! {fetched, {all_records(State), Level, CostNs, 0}},
            %% An idle process collects no garbage, so it would hold on to its last events.
            Size > 0 andalso garbage_collect(),
            serve(State#{records := [], size := 0, dropped := 0, cost_ns := 0, has_called := false});
        {fetch, false} ->
            Courier ! {fetched, {[], Level, CostNs, Size}},
            serve(State#{cost_ns := 0});
        {level, Next, _} = Note ->
            serve(add(State#{level := Next, digests := #{}}, erltrace_agent_courier:frame(Note)));
        {add, Records} ->
            serve(add(State, lists:map(fun erltrace_agent_courier:frame/1, Records)));
        %% A callback gets the state that the one before it has left.
        {_, Pid, call, _, Built, _} when element(2, Built) =:= none, element(3, Built) =:= state_before,
                                         is_map_key(Pid, map_get(digests, State)) ->
            serve(State#{cost_ns := CostNs + ?UNMEASURED_NS});
        Event ->
            serve(take(State, Event))
    end.

-spec take(state(), tuple()) -> state().
take(#{term_size := TermSize, room := Room, size := Size, dropped := Dropped, cost_ns := CostNs} = State, Event) ->
    Began = erlang:monotonic_time(nanosecond),
    Sized = list_to_tuple([cut(Element, TermSize) || Element <- tuple_to_list(Event)]),
    Kept = case map_get(cuts_code, State) andalso not is_of_function(Event) of
               true -> erltrace_agent_bulk:without_code(Sized);
               false -> Sized
           end,
    Hidden = erltrace_agent_secrets:hide(Kept, map_get(secrets, State)),
    Record = erltrace_agent_courier:frame(Hidden),
    Sized =:= Event orelse guard_against_large_state(State, Event),
    IsRare = is_rare(Event),
    IsRare andalso not map_get(has_called, State) andalso (map_get(courier, State) ! fetch),
    Next = case Size < if IsRare -> Room; true -> Room * 2 div 3 end of
               true -> add_unless_repeat(State, Hidden, Record);
               false -> State#{dropped := Dropped + 1, digests := #{}}
           end,
    Spent = 2 * (erlang:monotonic_time(nanosecond) - Began) + ?UNMEASURED_NS,
    guard_memory(Next#{cost_ns := CostNs + Spent, has_called := IsRare orelse map_get(has_called, State)},
                 iolist_size(Record) >= min(?LARGE, TermSize div 8) orelse Kept =/= Event).

%% Each part of what our match specifications build has its own budget, so that a message is cut alike everywhere.
-spec cut(term(), pos_integer()) -> term().
cut(Built, Size) when element(1, Built) =:= erltrace, tuple_size(Built) =< 6 ->
    list_to_tuple([erltrace_agent_terms:cut(Part, Size) || Part <- tuple_to_list(Built)]);
cut(Term, Size) ->
    erltrace_agent_terms:cut(Term, Size).

%% The parts that a hook for states has built, or none for any other event.
-spec state_in(tuple()) -> list() | none.
state_in({_, _, call, _, Built, _}) when element(2, Built) =:= none ->
    [_, _, Kind | Parts] = tuple_to_list(Built),
    case lists:member(Kind, [state_before, state_left, state_found]) of true -> Parts; false -> none end;
state_in(_) ->
    none.

%% The VM copies a state whole, however little of it is kept. So the guard stops recording one that is cut.
-spec guard_against_large_state(state(), tuple()) -> term().
guard_against_large_state(#{guard := Guard, term_size := TermSize}, Event) ->
    [Guard ! {too_large, element(2, Event)}
     || [Part | _] <- [state_in(Event)], not erltrace_agent_terms:fits(Part, TermSize)].

%% Most messages change nothing, and their states would use up the file's budget.
-spec add_unless_repeat(state(), tuple(), iodata()) -> state().
add_unless_repeat(#{digests := Digests} = State, Event, Record) ->
    case state_in(Event) of
        none ->
            add(State, Record);
        Parts ->
            {Pid, Digest} = {element(2, Event), erlang:md5(term_to_binary(Parts))},
            case Digests of
                #{Pid := Digest} -> State;
                #{} when map_size(Digests) < ?MOST_DIGESTS -> add(State#{digests := Digests#{Pid => Digest}}, Record);
                #{} -> add(State#{digests := #{Pid => Digest}}, Record)
            end
    end.

%% Whether the event has the arguments or the result of a function, or a server's state.
-spec is_of_function(tuple()) -> boolean().
is_of_function({_, _, call, _, Built, _}) when is_list(element(2, Built)) -> true;
is_of_function(Event) ->
    element(3, Event) =:= return_from orelse element(3, Event) =:= exception_from orelse state_in(Event) =/= none.

-spec is_rare(tuple()) -> boolean().
is_rare({_, _, exit, Reason, _}) -> Reason =/= normal;
is_rare({_, _, call, _, Built, _}) when element(3, Built) =:= log; element(3, Built) =:= alarm -> true;
is_rare({_, _, call, _, {_, _, signal, _, Reason, _}, _}) -> Reason =/= shutdown;
is_rare({_, _, call, _, {_, _, purge, _}, _}) -> true;
is_rare({_, _, call, _, {_, _, telemetry, _, _, IsFailure}, _}) -> IsFailure =:= true;
is_rare(_) -> false.

-spec add(state(), iodata()) -> state().
add(#{records := Records, size := Size, dropped := Dropped} = State, Record) ->
    State#{records := [Record, drop_record(Dropped) | Records], size := Size + iolist_size(Record), dropped := 0}.

-spec drop_record(non_neg_integer()) -> iodata().
drop_record(0) -> [];
drop_record(Count) -> [1 | [(Count bsr Shift) band 255 || Shift <- [24, 16, 8, 0]]].

-spec all_records(state()) -> binary().
all_records(#{records := Records, dropped := Dropped}) ->
    iolist_to_binary(lists:reverse(Records, [drop_record(Dropped)])).

%% The events that wait take our memory less our heap. The VM visits each to add that up, so a long queue is weighed
%% less often.
-spec guard_memory(state(), WasLarge :: boolean()) -> state().
guard_memory(#{weigh_in := WeighIn} = State, false) when WeighIn > 0 ->
    State#{weigh_in := WeighIn - 1};
guard_memory(#{courier := Courier, dropped := Dropped} = State, _) ->
    [{_, Waiting}, {_, Memory}, {_, HeapWords}] = process_info(self(), [message_queue_len, memory, total_heap_size]),
    Backlog = Memory - HeapWords * erlang:system_info(wordsize),
    %% One event by itself is no backlog, however large it is.
    case Backlog > ?MOST_BACKLOG andalso Waiting > 2 of
        true ->
            Courier ! {last_records, all_records(State#{dropped := Dropped + Waiting})},
            exit({shutdown, {backlog, Backlog div 1048576}});
        false ->
            State#{weigh_in := max(?WEIGH_EVERY, Waiting div 4)}
    end.
