/* An rpc is a request from its worker's spawn on. A start through proc_lib looks like any other
 * spawn, and becomes a request when the child acknowledges it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/requests/request_state.h"
#include "etf/term.h"
#include "event/rpc.h"

static void learn_work(RequestTracker *tracker, RequestId id, const TraceRpc *rpc)
{
    edit_request(tracker, id)->tag = request_spell_function(tracker, &rpc->function);
    /* The reference is no longer fresh, so no other message can make an offer of it. */
    table_set(&tracker->by_tag, nodes_hash_term(tracker->basics->nodes, rpc->reference, NULL), id);
}

/* The parent's record of the spawn stands for the send, and the child's for the receive. */
static void track_spawn(RequestTracker *tracker, const Event *event)
{
    bool told_by_child = event->seen->inbound;
    NamingId child = told_by_child ? event->who : event->other;
    TraceRpc rpc;
    if (!child || !trace_rpc_parse_spawn(&rpc, event->seen->function))
        return;
    Participant *worker = edit_participant(tracker, process_named(tracker->basics, child));
    if (!worker->spawned_for) {
        worker->spawned_for =
            request_add(tracker, (Request){ .caller = told_by_child ? event->other : event->who,
                                            .server = child,
                                            .handler = child,
                                            .protocol = PROTOCOL_RPC,
                                            .refuses_late_reply = true });
        request_await(tracker, worker->spawned_for);
    }
    Request *request = edit_request(tracker, worker->spawned_for);
    *(told_by_child ? &request->received : &request->sent) = event->id;
    request_join(tracker, event->id, worker->spawned_for, PART_REQUEST);
    if (rpc.reference.start)
        learn_work(tracker, worker->spawned_for, &rpc);
}

static RequestId rpc_served_by(const RequestTracker *tracker, ProcessId process)
{
    RequestId id = participant_at(tracker, process)->spawned_for;
    return request_at(tracker, id)->protocol == PROTOCOL_RPC ? id : NO_REQUEST;
}

static void track_exit(RequestTracker *tracker, const Event *event)
{
    RequestId id = rpc_served_by(tracker, event->process);
    if (id && trace_rpc_result_reference(event->seen->reason).start)
        request_note_reply(tracker, event, id);
}

/* The caller's monitor is not in the request, so a DOWN is known by the worker that it names. */
static void track_down(RequestTracker *tracker, const Event *event)
{
    const TraceMessage *down = event->seen->content.parts;
    NamingId worker = processes_identify(tracker->basics->processes, down->process);
    RequestId id = rpc_served_by(tracker, process_named(tracker->basics, worker));
    if (!id || process_named(tracker->basics, request_at(tracker, id)->caller) != event->process)
        return;
    if (trace_rpc_result_reference(down->body).start)
        request_note_reply(tracker, event, id);
    else
        request_end_by_down(tracker, event, id);
}

static void track_work(RequestTracker *tracker, const Event *event)
{
    RequestId id = rpc_served_by(tracker, event->process);
    TraceRpc rpc;
    if (id && !request_at(tracker, id)->tag &&
        trace_rpc_parse_work(&rpc, event->seen->content.term)) {
        learn_work(tracker, id, &rpc);
        request_join(tracker, event->id, id, PART_REQUEST);
    }
}

static RequestId open_start(RequestTracker *tracker, NamingId child)
{
    ProcessId process = process_named(tracker->basics, child);
    EventId birth = processes_birth(tracker->basics->processes, process);
    bool told_by_child = event_log_at(tracker->basics->log, birth)->inbound;
    return request_add(tracker,
                       (Request){ .sent = told_by_child ? NO_EVENT : birth,
                                  .received = told_by_child ? birth : NO_EVENT,
                                  .caller = processes_parent(tracker->basics->processes, process),
                                  .server = child,
                                  .handler = child,
                                  .protocol = PROTOCOL_START,
                                  .tag = "start" });
}

static void track_ack(RequestTracker *tracker, const Event *event)
{
    NamingId child =
        processes_identify(tracker->basics->processes, event->seen->content.parts->sender);
    ProcessId process = process_named(tracker->basics, child);
    ProcessId parent =
        process_named(tracker->basics, processes_parent(tracker->basics->processes, process));
    bool receiving = event->seen->action == ACTION_RECEIVE;
    if (!parent ||
        parent !=
            process_named(tracker->basics, messages_recipient(tracker->messages, event->id)) ||
        (!receiving && event->process != process))
        return;
    Participant *started = edit_participant(tracker, process);
    if (!started->spawned_for)
        started->spawned_for = open_start(tracker, child);
    RequestId id = started->spawned_for;
    if (request_at(tracker, id)->protocol == PROTOCOL_START &&
        !request_has_reply_record(tracker, event, id))
        request_note_reply(tracker, event, id);
}

void request_spawns_track(RequestTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    TraceAction action = event->seen->action;
    if (action == ACTION_SPAWN)
        track_spawn(tracker, event);
    else if (action == ACTION_EXIT)
        track_exit(tracker, event);
    else if (!message || membership_of(tracker, event->id)->request)
        return;
    else if (message->kind == MESSAGE_START_ACK)
        track_ack(tracker, event);
    else if (action == ACTION_RECEIVE && message->kind == MESSAGE_DOWN)
        track_down(tracker, event);
    else if (action == ACTION_RECEIVE && message->kind == MESSAGE_PLAIN)
        track_work(tracker, event);
}
