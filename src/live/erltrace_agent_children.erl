%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds a process's supervisor and child id. Only the supervisor knows the id, so we send it a message. This module also
%% tells the tracer which events that has caused.
-module(erltrace_agent_children).
-export([new/0, new_tag/0, is_supervisor/1, look_up/3, facts/3, is_our_doing/2, forget/2]).
-export_type([asked/0, families/0]).

%% The first element of our requests' tags. It is the same in every recording, so none shows another's requests.
-define(TAG, '$erltrace').
-define(PATIENCE_MS, 100).
-define(MOST_ID_BYTES, 1024).

%% Has {Supervisor, Time} from our request until the supervisor's next work for someone else,
%% and {{nameless, Supervisor}, true} for one whose children have no ids, so that it is not asked again.
-opaque asked() :: ets:tid().
%% What is known of each parent. A supervisor is `busy` if it could not be asked just now.
-type families() :: #{pid() | undefined => no_supervisor | nameless | busy | {ids, #{pid() => term()}}}.

-spec new() -> asked().
new() -> ets:new(erltrace_asked, [public]).

%% A reply to a request with such a tag is left out of the trace.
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
-spec look_up([pid() | undefined], families(), #{atom() => term()}) -> families().
look_up(Parents, Families, #{asked := Asked} = Job) ->
    discard_late_answers(),
    Steps = [{Parent, approach(Parent, Job)} || Parent <- lists:usort(Parents), not is_map_key(Parent, Families)],
    Deadline = erlang:monotonic_time(millisecond) + ?PATIENCE_MS,
    lists:foldl(fun({Parent, {ask, Tag}}, Known) -> Known#{Parent => await_answer(Parent, Tag, Deadline, Asked)};
                   ({Parent, Family}, Known) -> Known#{Parent => Family}
                end, Families, Steps).

-spec discard_late_answers() -> ok.
discard_late_answers() ->
    receive {{?TAG, _}, _} -> discard_late_answers() after 0 -> ok end.

%% A large supervisor would take long over its answer, and is nearly always one whose children have no ids.
-spec approach(pid() | undefined, #{atom() => term()}) -> no_supervisor | nameless | busy | {ask, term()}.
approach(undefined, _) ->
    no_supervisor;
approach(Parent, #{asked := Asked} = Job) ->
    case ets:member(Asked, {nameless, Parent}) orelse erltrace_agent_dictionary:read(Parent, ['$initial_call']) of
        true -> nameless;
        Entries ->
            case is_supervisor(Entries) andalso {erltrace_agent_dictionary:is_small(Parent), can_hide(Parent, Job)} of
                false -> no_supervisor;
                {true, true} -> ask_if_idle(Parent, Job);
                _ -> nameless
            end
    end.

%% Without its receives or `took`, we could not tell the calls that a supervisor makes for us from its others.
-spec can_hide(pid(), #{atom() => term()}) -> boolean().
can_hide(Supervisor, #{patterns := Patterns, session := Session} = Job) ->
    Patterns =:= [] orelse shows_messages(Job) orelse not erltrace_agent_session:is_traced(Session, Supervisor).

-spec shows_messages(#{atom() => term()}) -> boolean().
shows_messages(#{events := Events}) -> lists:member('receive', Events) orelse lists:member(took, Events).

%% Asking only an idle supervisor leaves nothing in the mailbox of one that is stuck or suspended.
-spec ask_if_idle(pid(), #{atom() => term()}) -> busy | {ask, term()}.
ask_if_idle(Supervisor, #{asked := Asked} = Job) ->
    case process_info(Supervisor, [status, message_queue_len, current_function]) of
        [{_, waiting}, {_, 0}, {_, {Module, Function, _}}]
          when Module =:= gen_server, Function =:= loop orelse Function =:= loop_hibernate;
               Module =:= erlang, Function =:= hibernate ->
            Tag = new_tag(),
            shows_messages(Job) andalso ets:insert(Asked, {Supervisor, erlang:timestamp()}),
            Supervisor ! {'$gen_call', {self(), Tag}, which_children},
            {ask, Tag};
        _ ->
            busy
    end.

-spec await_answer(pid(), term(), integer(), asked()) -> nameless | busy | {ids, #{pid() => term()}}.
await_answer(Supervisor, Tag, Deadline, Asked) ->
    receive
        {Tag, Children} when length(Children) >= 0 ->
            Ids = [{Pid, Id} || {Id, Pid, _, _} <- Children],
            case Ids =/= [] andalso lists:all(fun({_, Id}) -> Id =:= undefined end, Ids) of
                true -> ets:insert(Asked, {{nameless, Supervisor}, true}), nameless;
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
            {[{supervisor, Parent}, {child_id, erltrace_agent_terms:shorten(Id, ?MOST_ID_BYTES)}], []};
        nameless -> {[{supervisor, Parent}], []};
        busy -> {[{supervisor, Parent}], [child_id]};
        _ -> {[], []}
    end.

%% The request and its answer are ours. The supervisor was idle, so its calls are ours too until it does something for
%% someone else. So are the timeouts with which, from OTP 28 on, it hibernates again.
-spec is_our_doing(asked() | none, tuple()) -> boolean().
is_our_doing(Asked, Record) ->
    case {element(3, Record), element(4, Record)} of
        {Tag, {'$gen_call', {_, {?TAG, _}}, which_children}} when Tag =:= 'receive'; Tag =:= took -> true;
        {Tag, {{?TAG, _}, _}} when Tag =:= send; Tag =:= send_to_non_existing_process -> true;
        _ -> Asked =/= none andalso follows_request(Asked, Record)
    end.

-spec follows_request(asked(), tuple()) -> boolean().
follows_request(Asked, Record) ->
    case ets:lookup(Asked, element(2, Record)) of
        [{_, Since} = Row] when Since =< element(tuple_size(Record), Record) ->
            case {element(3, Record), element(4, Record)} of
                {Tag, _} when Tag =:= call; Tag =:= return_from; Tag =:= exception_from -> true;
                {Tag, {timeout, _, Server}} when Tag =:= 'receive' orelse Tag =:= took, is_reference(Server) -> true;
                {'receive', timeout} -> true;
                {Tag, _} when Tag =:= 'receive'; Tag =:= took; Tag =:= send; Tag =:= spawn ->
                    ets:delete_object(Asked, Row),
                    false;
                _ -> false
            end;
        _ ->
            false
    end.

%% Forgets all supervisors but these.
-spec forget(asked(), Living :: #{erltrace_agent_roster:party() => true}) -> term().
forget(Asked, Living) ->
    [ets:delete(Asked, Key) || {Key, _} <- ets:tab2list(Asked),
                               not is_map_key(case Key of {nameless, Pid} -> Pid; Pid -> Pid end, Living)].
