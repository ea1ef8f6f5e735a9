/* seq_trace reports a receive when the process really takes the message, and the process then has
 * that message's token. A send names the serial of the token that it had, which proves its cause.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/causes/cause_state.h"
#include "etf/term.h"

static uint64_t hash_token(CauseTracker *tracker, EtfTerm label, EtfTerm serial)
{
    return etf_mix(nodes_hash_term(tracker->nodes, label, NULL),
                   nodes_hash_term(tracker->nodes, serial, NULL));
}

void cause_tokens_track(CauseTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->token.parts;
    Notes *notes = edit_notes(tracker, event->process);
    EtfTerm label = event->seen->token.label, previous_and_current[2];
    if (!etf_tuple(event->seen->token.serial, previous_and_current, 2))
        return;
    uint64_t tag = etf_mix(nodes_hash_term(tracker->nodes, message->monitor, NULL), event->process);

    if (event->seen->action == ACTION_SEND) {
        if (notes->token == hash_token(tracker, label, previous_and_current[0]))
            *edit_token_work(tracker, event->id) = notes->token_work;
        if (trace_is_request(message->kind) && message->monitor.start)
            table_set(&tracker->token_requests, tag, event->id);
        return;
    }
    EventId request = trace_is_reply(message->kind)
                          ? table_set(&tracker->token_requests, tag, NO_EVENT)
                          : NO_EVENT;
    notes->token = hash_token(tracker, label, previous_and_current[1]);
    notes->token_work = request ? *token_work_of(tracker, request) : event->id;
}
