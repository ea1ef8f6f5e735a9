/* seq_trace reports a receive when the process really takes the message, and the process then has
 * that message's token. A send names the serial of the token that it had, which is its cause
 * unless a timer has fired since: a timer's message has no record, and leaves the token as it is.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/causes/cause_state.h"
#include "etf/term.h"

static uint64_t hash_token(CauseTracker *tracker, EtfTerm label, EtfTerm serial)
{
    return etf_mix(nodes_hash_term(tracker->basics->nodes, label, NULL),
                   nodes_hash_term(tracker->basics->nodes, serial, NULL));
}

static bool has_tag(const TraceMessage *message, const char *tag)
{
    EtfAtom atom;
    return etf_leading_atom(message->body, &atom) && etf_atom_is(atom, tag);
}

/* A request is known by its reference, and a spawn by its child. */
static uint64_t key_of_request(CauseTracker *tracker, const Event *event, EtfTerm term)
{
    return etf_mix(nodes_hash_term(tracker->basics->nodes, term, NULL), event->process);
}

/* The send of the process's own that this receive answers, or NO_EVENT. */
static EventId answered_by(CauseTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->token.parts;
    Table *requests = &tracker->token_requests;
    if (message->kind == MESSAGE_START_ACK || has_tag(message, "spawn_reply"))
        return table_get(requests, key_of_request(tracker, event, event->seen->token.sender));
    if (trace_is_reply(message->kind))
        return table_set(requests, key_of_request(tracker, event, message->monitor), NO_EVENT);
    return NO_EVENT;
}

void cause_tokens_track(CauseTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->token.parts;
    Notes *notes = edit_notes(tracker, event->process);
    EtfTerm label = event->seen->token.label, previous_and_current[2];
    if (!etf_tuple(event->seen->token.serial, previous_and_current, 2))
        return;

    if (event->seen->action == ACTION_SEND) {
        if (notes->token == hash_token(tracker, label, previous_and_current[0]))
            *edit_token_work(tracker, event->id) = notes->token_work;
        EtfTerm known_by = has_tag(message, "spawn_request") ? event->seen->other
                           : trace_is_request(message->kind) ? message->monitor
                                                             : (EtfTerm){ 0 };
        if (known_by.start)
            table_set(&tracker->token_requests, key_of_request(tracker, event, known_by),
                      event->id);
        return;
    }
    EventId request = answered_by(tracker, event);
    notes->token = hash_token(tracker, label, previous_and_current[1]);
    notes->token_work = request ? *token_work_of(tracker, request) : event->id;
}
