%% SPDX-License-Identifier: GPL-2.0-or-later
%% A server of our own that lives for a few messages, to see whether a hook delivers them on this node.
%% As a gen_statem it postpones the cast, in the state `state`.
-module(erltrace_agent_scratch).
-export([exercise/3]).
%% The callbacks of gen_server and its forks, and of gen_statem.
-export([init/1, handle_call/3, handle_cast/2, handle_info/2, terminate/2, callback_mode/0, handle_event/4]).

-define(PATIENCE_MS, 5000).

%% Returns the server, the messages that it was sent, and its trace events. The caller is the session's tracer.
-spec exercise(module(), WithSystemMessage :: boolean(), erltrace_agent_session:session()) ->
          {pid() | none, [term()], [tuple()]}.
exercise(Behaviour, WithSystemMessage, Session) ->
    %% The tag keeps another recording from showing a call without a reply.
    Tag = erltrace_agent_children:new_tag(),
    Messages = [{system, {self(), Tag}, get_state} || WithSystemMessage]
        ++ [{'$gen_call', {self(), Tag}, marker}, {'$gen_cast', marker}, last],
    try Behaviour:start_link(?MODULE, Behaviour, [{timeout, ?PATIENCE_MS}]) of
        {ok, Server} ->
            erltrace_agent_session:set_flags(Session, Server, [call, arity, timestamp]),
            lists:foreach(fun(Message) -> Server ! Message end, Messages),
            await_exit(Server),
            receive {Tag, _} -> ok after 0 -> ok end,
            {Server, Messages, events_of(Server)};
        _ ->
            {none, Messages, []}
    catch
        error:undef -> {none, Messages, []}
    end.

-spec await_exit(pid()) -> ok.
await_exit(Server) ->
    receive
        {'EXIT', Server, _} ->
            Delivered = erlang:trace_delivered(all),
            receive {trace_delivered, all, Delivered} -> ok end
    after ?PATIENCE_MS ->
        exit(Server, kill),
        await_exit(Server)
    end.

-spec events_of(pid()) -> [tuple()].
events_of(Server) ->
    receive Event when element(1, Event) =:= trace_ts, element(2, Event) =:= Server -> [Event | events_of(Server)]
    after 0 -> []
    end.

-spec init(module()) -> tuple().
init(gen_statem) -> {ok, state, data};
init(_) -> {ok, state}.

-spec handle_call(marker, term(), state) -> {noreply, state}.
handle_call(marker, _, state) -> {noreply, state}.

-spec handle_cast(marker, state) -> {noreply, state}.
handle_cast(marker, state) -> {noreply, state}.

-spec handle_info(term(), state) -> {noreply, state} | {stop, normal, state}.
handle_info(last, state) -> {stop, normal, state};
handle_info(_, state) -> {noreply, state}.

-spec terminate(term(), state) -> ok.
terminate(_, state) -> ok.

-spec callback_mode() -> handle_event_function.
callback_mode() -> handle_event_function.

-spec handle_event(term(), term(), state, data) -> stop | keep_state_and_data | {keep_state_and_data, postpone}.
handle_event(info, last, state, data) -> stop;
handle_event(cast, marker, state, data) -> {keep_state_and_data, postpone};
handle_event(_, _, state, data) -> keep_state_and_data.
