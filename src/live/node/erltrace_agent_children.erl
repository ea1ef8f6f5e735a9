%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds a process's supervisor and child id. Only the supervisor knows the id, so we send it a message. The events
%% that this causes are left out by live/stream/own_work.c.
-module(erltrace_agent_children).
-export([new/1, new_tag/0, is_supervisor/1, look_up/3, facts/3, forget/2]).
-export_type([inquiry/0, families/0]).

%% The first element of our requests' tags. It is the same in every recording, so none shows another's requests.
-define(TAG, '$erltrace').
-define(PATIENCE_MS, 100).
-define(MOST_ID_BYTES, 1024).
%% A supervisor with more words on its heap than this is not asked.
-define(MOST_WORDS, 524288).

%% `nameless` has {Supervisor} for each whose children have no ids, so that it is not asked again.
%% Without its receives or `took`, the calls that a supervisor makes for us could not be told from its others.
-opaque inquiry() :: #{nameless := ets:tid(), session := erltrace_agent_session:session(), courier := pid(),
                     access := erltrace_agent_dictionary:access(), can_hide_calls := boolean()}.
%% What is known of each parent. A supervisor is `busy` if it could not be asked just now.
-type families() :: #{pid() | undefined => no_supervisor | unknown | nameless | busy | {ids, #{pid() => term()}}}.

-spec new(erltrace_agent:view()) -> inquiry().
new(#{job := #{functions := Functions, events := Events}, session := Session, courier := Courier, access := Access}) ->
    #{nameless => ets:new(erltrace_nameless, [public]), session => Session, courier => Courier, access => Access,
      can_hide_calls => Functions =:= [] orelse lists:member('receive', Events) orelse lists:member(took, Events)}.

%% A call with such a tag is left out of the trace, and so is its reply.
-spec new_tag() -> {atom(), reference()}.
new_tag() -> {?TAG, make_ref()}.

%% Elixir's DynamicSupervisor and Task.Supervisor give themselves OTP's initial call. supervisor2 is RabbitMQ's.
-spec is_supervisor(erltrace_agent_dictionary:entries()) -> boolean().
is_supervisor(Entries) ->
    case erltrace_agent_dictionary:initial_call(Entries) of
        {Module, _, 1} -> Module =:= supervisor orelse Module =:= supervisor2;
        _ -> false
    end.

%% Adds these parents to the families. All are asked at once, so that they share the time that we wait.
-spec look_up([pid() | undefined], families(), inquiry()) -> families().
look_up(Parents, Families, Inquiry) ->
    discard_late_answers(),
    Steps = [{Parent, approach(Parent, Inquiry)} || Parent <- lists:usort(Parents), not is_map_key(Parent, Families)],
    Deadline = erlang:monotonic_time(millisecond) + ?PATIENCE_MS,
    lists:foldl(fun({Parent, {ask, Tag}}, Known) -> Known#{Parent => await_answer(Parent, Tag, Deadline, Inquiry)};
                   ({Parent, Family}, Known) -> Known#{Parent => Family}
                end, Families, Steps).

-spec discard_late_answers() -> ok.
discard_late_answers() ->
    receive {{?TAG, _}, _} -> discard_late_answers() after 0 -> ok end.

%% Only its dictionary proves that a process is a supervisor, and the question would crash any other server.
%% A large supervisor would take long over its answer, and is nearly always one whose children have no ids.
-spec approach(pid() | undefined, inquiry()) -> no_supervisor | unknown | nameless | busy | {ask, term()}.
approach(undefined, _) ->
    no_supervisor;
approach(Parent, #{nameless := Nameless, access := Access} = Inquiry) ->
    case ets:member(Nameless, Parent) orelse erltrace_agent_dictionary:read(Access, Parent, ['$initial_call']) of
        true -> nameless;
        unread -> unknown;
        Entries ->
            case is_supervisor(Entries) andalso {is_small(Parent), can_hide(Parent, Inquiry)} of
                false -> no_supervisor;
                {true, true} -> ask_if_idle(Parent, Inquiry);
                _ -> nameless
            end
    end.

-spec is_small(pid()) -> boolean().
is_small(Supervisor) -> erltrace_agent_dictionary:heap_words(Supervisor) =< ?MOST_WORDS.

-spec can_hide(pid(), inquiry()) -> boolean().
can_hide(Supervisor, #{can_hide_calls := CanHideCalls, session := Session}) ->
    CanHideCalls orelse not erltrace_agent_session:is_traced(Session, Supervisor).

%% Asking only an idle supervisor leaves nothing in the mailbox of one that is stuck or suspended.
-spec ask_if_idle(pid(), inquiry()) -> busy | {ask, term()}.
ask_if_idle(Supervisor, #{session := Session, courier := Courier}) ->
    case process_info(Supervisor, [status, message_queue_len, current_function]) of
        [{_, waiting}, {_, 0}, {_, {Module, Function, _}}]
          when Module =:= gen_server, Function =:= loop orelse Function =:= loop_hibernate;
               Module =:= erlang, Function =:= hibernate ->
            Tag = new_tag(),
            %% Tracing may begin between the request and the timers that it sets off. No event shows the request then,
            %% so this note tells the recorder to leave those out.
            erltrace_agent_session:is_traced(Session, Supervisor)
                orelse erltrace_agent_courier:post(Courier, [{asked, Supervisor}]),
            Supervisor ! {'$gen_call', {self(), Tag}, which_children},
            {ask, Tag};
        _ ->
            busy
    end.

-spec await_answer(pid(), term(), integer(), inquiry()) -> nameless | busy | {ids, #{pid() => term()}}.
await_answer(Supervisor, Tag, Deadline, #{nameless := Nameless}) ->
    receive
        {Tag, Children} when length(Children) >= 0 ->
            Ids = [{Pid, Id} || {Id, Pid, _, _} <- Children],
            case Ids =/= [] andalso lists:all(fun({_, Id}) -> Id =:= undefined end, Ids) of
                true -> ets:insert(Nameless, {Supervisor}), nameless;
                false -> {ids, maps:from_list(Ids)}
            end
    after max(0, Deadline - erlang:monotonic_time(millisecond)) ->
        busy
    end.

%% The facts of a process that its linked parent has spawned, and their gaps.
-spec facts(erltrace_agent_roster:party(), pid() | undefined, families()) -> {list(), [child_id]}.
facts(Pid, Parent, Families) ->
    case map_get(Parent, Families) of
        {ids, #{Pid := Id}} ->
            {[{supervisor, Parent}, {child_id, erltrace_agent_terms:cut(Id, ?MOST_ID_BYTES)}], []};
        nameless -> {[{supervisor, Parent}], []};
        busy -> {[{supervisor, Parent}], [child_id]};
        unknown -> {[{parent, Parent}], []};
        _ -> {[], []}
    end.

%% Forgets all supervisors but these.
-spec forget(inquiry(), Living :: #{erltrace_agent_roster:party() => true}) -> term().
forget(#{nameless := Nameless}, Living) ->
    [ets:delete(Nameless, Pid) || {Pid} <- ets:tab2list(Nameless), not is_map_key(Pid, Living)].
