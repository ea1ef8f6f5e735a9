/* Decides whether a process that exits was serving a request, and whether a task that exits was
 * ended by its own caller. Both rest on what happened just before.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/requests/request_state.h"
#include "etf/term.h"
#include "event/exits/reason.h"
#include "event/start.h"

static bool is_being_stopped(const RequestTracker *tracker, const Request *request, EtfTerm reason)
{
    const Participant *caller =
        participant_at(tracker, process_named(tracker->basics, request->caller));
    return request->is_task && is_reason_of_stop(reason) &&
           (caller->is_stopping_tasks || request->was_let_go);
}

void request_end_by_down(RequestTracker *tracker, const Event *down, RequestId id)
{
    Request *request = edit_request(tracker, id);
    EtfTerm reason = down->seen->content.parts->body;
    bool connection_lost = etf_is_atom(reason, "noconnection");
    ProcessId replier = process_of(tracker->basics, request->reply_sent);
    /* A process's reply arrives before the news of its death, unless the connection is lost. */
    if (request->reply_received ||
        (replier && replier == process_named(tracker->basics, request->server) && !connection_lost))
        return;
    request_join(tracker, down->id, id, PART_DOWN);
    if (connection_lost)
        request->ending = ENDING_CONNECTION_LOST;
    else if (is_being_stopped(tracker, request, reason))
        request->ending = ENDING_WORKER_STOPPED;
    else if (!request->ending)
        request->ending = ENDING_SERVER_DIED;
}

/* Task.shutdown begins by spawning a helper, and a stream by sending {stop, Ref}. */
static bool begins_to_stop_tasks(const Event *event)
{
    const TraceObservation *seen = event->seen;
    TraceStart start;
    EtfToken fun;
    if (seen->action == ACTION_SEND)
        return seen->content.parts && seen->content.parts->kind == MESSAGE_STREAM_STOP;
    return seen->action == ACTION_SPAWN && !seen->inbound &&
           trace_start_parse(&start, seen->function) && etf_match(start.fun, ETF_FUN, &fun) &&
           etf_atom_is(fun.fun.module, "Elixir.Task");
}

/* Whoever is about to end a task unlinks from it first. For a stream, that is not the caller but
 * a process that watches the tasks for it. */
static void track_unlink(RequestTracker *tracker, const Event *event)
{
    NamingId task = event->seen->inbound ? event->who : event->other;
    NamingId unlinker = event->seen->inbound ? event->other : event->who;
    RequestId id = backlog_oldest(&tracker->backlog, process_named(tracker->basics, task));
    const Request *request = request_at(tracker, id);
    if (request->is_task &&
        (request->has_wrapped_tag || process_named(tracker->basics, unlinker) ==
                                         process_named(tracker->basics, request->caller)))
        edit_request(tracker, id)->was_let_go = true;
    /* Task.ignore looks for the result with `after 0`, and then unlinks. */
    if (request->is_task && request->timeout && !event->seen->inbound &&
        event->process == process_named(tracker->basics, request->caller))
        edit_request(tracker, id)->was_ignored = true;
}

/* The request that a server has most likely reached. */
static RequestId being_served(const RequestTracker *tracker, ProcessId server)
{
    RequestId id = backlog_oldest(&tracker->backlog, server);
    /* Where no reply would show, all but the newest have most likely had one. */
    if (!request_would_show_reply(tracker, request_at(tracker, id)))
        return backlog_newest(&tracker->backlog, server);
    /* A request whose caller has given up has most likely been put aside. */
    while (request_at(tracker, id)->timeout && backlog_next(&tracker->backlog, id))
        id = backlog_next(&tracker->backlog, id);
    return id;
}

/* Whether the server could have been busy with something other than this request. */
static bool has_rival(const RequestTracker *tracker, ProcessId server, RequestId id,
                      TraceHandling handling)
{
    const Request *request = request_at(tracker, id);
    const Participant *participant = participant_at(tracker, server);
    if (backlog_oldest(&tracker->backlog, server) != backlog_newest(&tracker->backlog, server) ||
        request_has_gap_since(tracker, request, MAX(request->sent, request->received)))
        return true;
    /* A task does nothing but its work. */
    if (handling == HANDLING_CALL || request->is_task)
        return false;
    return request->timeout || !request->received ||
           participant->latest_chore > participant->passed_until;
}

static void blame(RequestTracker *tracker, const Event *exit, RequestId id, bool is_guess)
{
    Participant *server = edit_participant(tracker, exit->process);
    server->died_serving = id;
    server->died_serving_is_guess = is_guess;
    request_join(tracker, exit->id, id, PART_SERVER_EXIT);
}

/* False if the trace does not show which message the server took last. */
static bool blame_what_was_taken(RequestTracker *tracker, const Event *exit)
{
    EventId took = takes_latest(tracker->takes, exit->process);
    if (!takes_receive(tracker->takes, took) ||
        losses_since(tracker->basics->losses, took, exit->who))
        return false;
    /* Another process can end a server that has put the request aside and is idle. */
    EtfTerm error;
    TracePlace place;
    bool is_own_crash = !exits_followed(tracker->exits, exit->process) &&
                        trace_reason_split(exit->seen->reason, &error, &place);
    edit_participant(tracker, exit->process)->unfinished_from =
        takes_receive(tracker->takes, took) + (is_own_crash ? 0 : 1);
    Membership taken = requests_of_event(tracker, took);
    if (taken.part == PART_TAKEN && !has_reply(request_at(tracker, taken.request)))
        blame(tracker, exit, taken.request, !is_own_crash);
    return true;
}

static void track_exit(RequestTracker *tracker, const Event *event)
{
    EtfTerm reason = event->seen->reason;
    edit_participant(tracker, event->process)->has_abnormal_exit = trace_is_abnormal(reason);
    TraceFailedCall call;
    edit_participant(tracker, event->process)->has_failed_call =
        trace_reason_failed_call(reason, &call);
    if (blame_what_was_taken(tracker, event))
        return;
    RequestId id = being_served(tracker, event->process);
    if (!id)
        return;
    const Request *request = request_at(tracker, id);
    if (is_being_stopped(tracker, request, reason)) {
        edit_request(tracker, id)->ending = ENDING_WORKER_STOPPED;
        request_join(tracker, event->id, id, PART_WORKER_STOPPED);
        return;
    }
    /* The stack in a reason that came over a link is another process's. */
    TraceHandling handling = exits_followed(tracker->exits, event->process)
                                 ? HANDLING_UNKNOWN
                                 : trace_reason_handling(reason);
    /* Whichever call it crashed in, it has not finished the newest. */
    if (handling == HANDLING_CALL)
        edit_participant(tracker, event->process)->unfinished_from =
            request_arrival(request_at(tracker, backlog_newest(&tracker->backlog, event->process)));
    bool reply_would_show = request_would_show_reply(tracker, request);
    if (handling == HANDLING_OTHER || (!reply_would_show && !trace_is_abnormal(reason)))
        return;

    blame(tracker, event, id,
          !reply_would_show || has_rival(tracker, event->process, id, handling));
}

static void track_receive(RequestTracker *tracker, const Event *event)
{
    Participant *receiver = edit_participant(tracker, event->process);
    RequestPart part = membership_of(tracker, event->id)->part;
    if (event->seen->content.parts->kind == MESSAGE_DOWN)
        receiver->is_stopping_tasks = false;
    if (part == PART_NONE || event->seen->content.parts->kind == MESSAGE_SYSTEM)
        receiver->latest_chore = event->id;
}

void request_exits_track(RequestTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    if (action == ACTION_SPAWN && !event->seen->inbound)
        edit_participant(tracker, event->process)->latest_spawn = event->id;
    if (action == ACTION_RECEIVE && event->seen->content.parts)
        track_receive(tracker, event);
    else if (action == ACTION_EXIT)
        track_exit(tracker, event);
    else if (action == ACTION_UNLINK)
        track_unlink(tracker, event);
    else if (participant_at(tracker, event->process)->awaited && begins_to_stop_tasks(event))
        edit_participant(tracker, event->process)->is_stopping_tasks = true;
}
