/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/observation.h"

#include "etf/term.h"
#include "event/probe.h"

#include <glib.h>

static const struct {
    TraceAction action;
    bool from_tracer;
} meanings[EVENT_KIND_COUNT] = {
    [EVENT_UNKNOWN] = { ACTION_OTHER, true },
    [EVENT_SEND] = { ACTION_SEND, true },
    [EVENT_SEND_TO_DEAD] = { ACTION_SEND, true },
    [EVENT_RECEIVE] = { ACTION_RECEIVE, true },
    [EVENT_CALL] = { ACTION_CALL, true },
    [EVENT_RETURN] = { ACTION_RETURN, true },
    [EVENT_EXCEPTION] = { ACTION_RAISE, true },
    [EVENT_RETURN_TO] = { ACTION_RESUME, true },
    [EVENT_SPAWN] = { ACTION_SPAWN, true },
    [EVENT_SPAWNED] = { ACTION_SPAWN, true },
    [EVENT_EXIT] = { ACTION_EXIT, true },
    [EVENT_REGISTER] = { ACTION_REGISTER, true },
    [EVENT_UNREGISTER] = { ACTION_UNREGISTER, true },
    [EVENT_LINK] = { ACTION_LINK, true },
    [EVENT_UNLINK] = { ACTION_UNLINK, true },
    [EVENT_IN] = { ACTION_SCHEDULE_IN, true },
    [EVENT_OUT] = { ACTION_SCHEDULE_OUT, true },
    [EVENT_GC_START] = { ACTION_START_COLLECTION, true },
    [EVENT_GC_END] = { ACTION_END_COLLECTION, true },
    [EVENT_GC_LIMIT] = { ACTION_REACH_HEAP_LIMIT, true },
    [EVENT_OPEN] = { ACTION_OPEN, true },
    [EVENT_CLOSED] = { ACTION_CLOSE, true },
    [EVENT_TOOK] = { ACTION_TAKE, true },
    [EVENT_LOG] = { ACTION_LOG, true },
    [EVENT_TELEMETRY] = { ACTION_TELEMETRY, true },
    [EVENT_WROTE] = { ACTION_WRITE, true },
    [EVENT_READ] = { ACTION_READ, true },
    [EVENT_SOCKET] = { ACTION_DESCRIBE_SOCKET, true },
    [EVENT_PROCESS] = { ACTION_DESCRIBE, false },
    [EVENT_MAILBOX] = { ACTION_SAMPLE_MAILBOX, false },
    /* Our recorder writes this only of a process that it traces. */
    [EVENT_WAITING] = { ACTION_WAIT, true },
    [EVENT_STACK] = { ACTION_SHOW_STACK, false },
    [EVENT_ALARM] = { ACTION_SHOW_ALARM, false },
    [EVENT_USAGE] = { ACTION_SHOW_USAGE, false },
    [EVENT_TABLE] = { ACTION_SHOW_TABLE, false },
    [EVENT_BUSY] = { ACTION_SHOW_BUSY, false },
    [EVENT_STILL] = { ACTION_SHOW_STILL, false },
    [EVENT_LOCK] = { ACTION_SHOW_LOCK, false },
    [EVENT_STALL] = { ACTION_SHOW_STALL, false },
    [EVENT_POSTPONED] = { ACTION_POSTPONE, true },
    [EVENT_STATE] = { ACTION_SHOW_STATE, true },
    [EVENT_SIGNAL] = { ACTION_SIGNAL, true },
    [EVENT_TABLE_NEW] = { ACTION_MAKE_TABLE, true },
    [EVENT_TABLE_END] = { ACTION_END_TABLE, true },
    [EVENT_SEQ_SEND] = { ACTION_SEND, false },
    [EVENT_SEQ_RECEIVE] = { ACTION_RECEIVE, false },
    [EVENT_NAME] = { ACTION_LIST_NAME, false },
};

static void observe_probe(TraceObservation *seen, const TraceEvent *event)
{
    EtfToken distance;
    if (trace_is_send_probe(event))
        seen->action = ACTION_SEND;
    else if (trace_is_probe(event, "message-queued"))
        seen->action = ACTION_ENQUEUE;
    else if (trace_is_probe(event, "message-receive"))
        seen->action = ACTION_DEQUEUE;

    seen->mailbox.message_size = trace_probe_number(event, "size");
    seen->mailbox.length = trace_probe_number(event, "queue_length");
    if (etf_match(event->elements[ELEMENT_SEND_DISTANCE], ETF_INTEGER, &distance)) {
        seen->twin.known = true;
        seen->twin.ns = distance.integer;
    }
}

void trace_observe(TraceObservation *seen, const TraceEvent *event, const TraceMessage *message)
{
    const EtfTerm *elements = event->elements;
    bool inbound = event->to.start == elements[ELEMENT_WHO].start;
    *seen = (TraceObservation){
        .action = meanings[event->kind].action,
        .clock = event->time.clock,
        .who = elements[ELEMENT_WHO],
        .other = inbound ? event->from : event->to,
        .inbound = inbound,
        .from_tracer = meanings[event->kind].from_tracer,
        .has_scheduler = elements[ELEMENT_SCHEDULER].start != NULL,
        .proves_scheduler = elements[ELEMENT_SCHEDULER].start && !event->scheduler_in_doubt,
        .function = elements[ELEMENT_MFA],
        .result = elements[ELEMENT_RESULT],
        .match_result = elements[ELEMENT_MATCH_RESULT],
        .reason = elements[ELEMENT_REASON],
        .name = elements[event->kind == EVENT_OPEN ? ELEMENT_DRIVER : ELEMENT_NAME],
    };
    if (trace_is_message(event->kind)) {
        seen->content.term = elements[ELEMENT_MESSAGE];
        seen->content.parts = message;
        seen->content.to_dead = event->kind == EVENT_SEND_TO_DEAD;
        seen->content.from_timer = trace_is_from_timer(event);
    } else if (event->kind == EVENT_TOOK) {
        seen->was_wrapped = elements[ELEMENT_MATCH_RESULT].start != NULL;
        seen->taken = elements[seen->was_wrapped ? ELEMENT_MATCH_RESULT : ELEMENT_MESSAGE];
    } else if (event->kind == EVENT_LOG) {
        seen->logged.level = elements[ELEMENT_LEVEL];
        seen->logged.message = elements[ELEMENT_TEXT];
    } else if (event->kind == EVENT_WROTE || event->kind == EVENT_READ ||
               event->kind == EVENT_SOCKET) {
        seen->socket.handle = elements[ELEMENT_SOCKET];
        seen->socket.data = elements[ELEMENT_DATA];
        seen->facts = elements[ELEMENT_DETAILS];
    } else if (event->kind == EVENT_PROCESS || event->kind == EVENT_WAITING ||
               event->kind == EVENT_STACK || event->kind == EVENT_ALARM ||
               event->kind == EVENT_TELEMETRY || trace_is_sample(event->kind)) {
        seen->facts = elements[ELEMENT_DETAILS];
    } else if (event->kind == EVENT_POSTPONED) {
        seen->name = elements[ELEMENT_STATE];
    } else if (event->kind == EVENT_STATE) {
        seen->result = elements[ELEMENT_STATE];
        seen->facts = elements[ELEMENT_DETAILS];
    } else if (event->kind == EVENT_EXCEPTION && etf_is_atom(elements[ELEMENT_CLASS], "throw")) {
        seen->result = elements[ELEMENT_REASON];
    } else if (elements[ELEMENT_TABLE].start) {
        seen->name = elements[ELEMENT_TABLE];
    } else if (event->kind == EVENT_MAILBOX) {
        EtfToken length;
        seen->mailbox.message_size = -1;
        seen->mailbox.length = etf_match(elements[ELEMENT_AMOUNT], ETF_INTEGER, &length)
                                   ? MAX(length.integer, -1)
                                   : -1;
    } else if (event->kind == EVENT_SEQ_SEND || event->kind == EVENT_SEQ_RECEIVE) {
        seen->token.label = elements[ELEMENT_LABEL];
        seen->token.serial = elements[ELEMENT_SERIAL];
        seen->token.sender = elements[ELEMENT_FROM];
        seen->token.parts = message;
    } else if (event->kind == EVENT_PROBE) {
        observe_probe(seen, event);
    }
}

bool trace_observed_signal(const TraceObservation *seen, TraceSignal *signal)
{
    static const char *const module[] = { "erlang", NULL };
    static const char *const functions[] = { "exit", "exit_signal", NULL };
    TraceMfa call;
    EtfTerm arguments[2] = { seen->other, seen->reason };
    bool is_signal =
        seen->action == ACTION_SIGNAL ||
        (seen->action == ACTION_CALL && etf_leads_with_one_of(seen->function, module) &&
         trace_mfa_parse(&call, seen->function) && etf_atom_is_one_of(call.function, functions) &&
         etf_list_elements(call.arguments, arguments, 2) == 2);
    *signal = (TraceSignal){ arguments[0], arguments[1] };
    return is_signal;
}

bool trace_may_end_call(const TraceObservation *seen)
{
    static const bool own_doings[ACTION_COUNT] = {
        [ACTION_SEND] = true,   [ACTION_TAKE] = true,   [ACTION_CALL] = true,
        [ACTION_RETURN] = true, [ACTION_RAISE] = true,  [ACTION_RESUME] = true,
        [ACTION_EXIT] = true,   [ACTION_LOG] = true,    [ACTION_WRITE] = true,
        [ACTION_SPAWN] = true,  [ACTION_SIGNAL] = true, [ACTION_TELEMETRY] = true,
    };
    if (seen->action != ACTION_RECEIVE || !seen->content.parts)
        return own_doings[seen->action];
    TraceMessageKind kind = seen->content.parts->kind;
    return kind == MESSAGE_REPLY || kind == MESSAGE_ANSWER || kind == MESSAGE_DOWN ||
           kind == MESSAGE_TIMEOUT;
}
