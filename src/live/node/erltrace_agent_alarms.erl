%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds the alarms that were set before the recording. No event would show one, though it may block all work.
-module(erltrace_agent_alarms).
-export([standing/0]).

%% Each of these is a gen_event manager with a handler of the same name, which answers `get_alarms`.
-define(MANAGERS, [alarm_handler, rabbit_alarm]).
-define(PATIENCE_MS, 100).
-define(MOST_ALARMS, 100).
-define(MOST_BYTES, 1024).

%% Call it before tracing starts, so that the questions are no events.
-spec standing() -> [{alarm, pid(), term(), erlang:timestamp()}].
standing() ->
    [{alarm, Manager, erltrace_agent_terms:cut(Alarm, ?MOST_BYTES), erlang:timestamp()}
     || Name <- ?MANAGERS, Manager <- [whereis(Name)], is_pid(Manager), is_idle(Manager), Alarm <- ask(Manager, Name)].

%% Asking only an idle manager leaves nothing in the mailbox of one that is stuck or suspended.
-spec is_idle(pid()) -> boolean().
is_idle(Manager) ->
    case process_info(Manager, [status, message_queue_len, current_function]) of
        [{_, waiting}, {_, 0}, {_, {Module, Function, _}}] -> Module =:= gen_event orelse Function =:= hibernate;
        _ -> false
    end.

%% A manager that has another handler answers with an error.
-spec ask(pid(), atom()) -> [term()].
ask(Manager, Handler) ->
    Tag = erltrace_agent_children:new_tag(),
    Manager ! {self(), {self(), Tag}, {call, Handler, get_alarms}},
    receive
        {Tag, Alarms} when length(Alarms) >= 0 -> lists:sublist(Alarms, ?MOST_ALARMS);
        {Tag, _} -> []
    after ?PATIENCE_MS ->
        []
    end.
