/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/views.h"

static int event_tap, object_tap;

void views_register(int protocol)
{
    event_tap = register_tap(EVENT_TAP);
    object_tap = objects_register(protocol);
    conversations_register(protocol);
    conversation_filters_register();
    flow_register(protocol);
    follow_register(protocol);
    response_times_register(protocol);
    statistics_register();
}

void views_tap(const EventFrame *frame)
{
    const int taps[] = { event_tap, object_tap };
    for (size_t i = 0; i < G_N_ELEMENTS(taps); i++) {
        if (have_tap_listener(taps[i]))
            tap_queue_packet(taps[i], frame->pinfo,
                             wmem_memdup(frame->pinfo->pool, frame, sizeof *frame));
    }
}

bool views_counts_message(const EventFrame *frame)
{
    const Findings *found = &frame->findings;
    TraceEventKind kind = frame->record.event.kind;
    /* A joined probe repeats its dbg send. */
    if (kind == EVENT_PROBE)
        return trace_is_send_probe(&frame->record.event) &&
               !frame->record.event.roles[ROLE_MESSAGE].start;
    if (kind == EVENT_RECEIVE || kind == EVENT_SEQ_RECEIVE)
        return !found->sent_in && !found->timeout && frame->pinfo->src.type != AT_NONE;
    /* In a single pass, a receive that came first and named its sender has been counted already. */
    bool counted = !frame->complete && found->received_in &&
                   (kind == EVENT_SEQ_SEND || found->is_request || found->is_reply);
    return (trace_is_send(kind) || kind == EVENT_SEQ_SEND) && !counted;
}
