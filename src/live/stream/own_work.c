/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/own_work.h"

#include "etf/term.h"
#include "live/stream/terms.h"

void own_work_clear(OwnWork *work)
{
    table_clear(&work->asked);
}

/* erltrace_agent_children.erl tags each request with {'$erltrace', Reference}. That is the same in
 * every recording, so none shows another's requests. */
static bool is_our_tag(EtfTerm tag)
{
    EtfAtom label;
    return etf_is(tag, ETF_TUPLE) && etf_leading_atom(tag, &label) &&
           etf_atom_is(label, "$erltrace");
}

static bool is_our_request(EtfTerm message)
{
    EtfTerm call[3], from[2];
    return etf_leads_with_one_of(message, (const char *[]){ "$gen_call", "system", NULL }) &&
           etf_tuple(message, call, 3) && etf_tuple(call[1], from, 2) && is_our_tag(from[1]);
}

static bool is_our_answer(EtfTerm message)
{
    EtfToken pair;
    return etf_match(message, ETF_TUPLE, &pair) && pair.count == 2 &&
           is_our_tag((EtfTerm){ pair.end, message.end });
}

/* From OTP 28 on a supervisor hibernates again after our request, by a timer or an `after`. */
static bool is_timeout(EtfTerm message)
{
    EtfTerm parts[3];
    return etf_is_atom(message, "timeout") ||
           (etf_tuple(message, parts, 3) && etf_is_atom(parts[0], "timeout") &&
            etf_is(parts[2], ETF_REF));
}

void own_work_note_request(OwnWork *work, EtfTerm supervisor)
{
    table_set(&work->asked, term_key(supervisor), true);
}

bool own_work_has_caused(OwnWork *work, const TraceEvent *event)
{
    EtfTerm who = event->elements[ELEMENT_WHO], message = event->elements[ELEMENT_MESSAGE];
    /* A server that takes its own timer has the wrapper after the message. */
    if (event->kind == EVENT_TOOK && event->elements[ELEMENT_MATCH_RESULT].start)
        message = event->elements[ELEMENT_MATCH_RESULT];
    bool is_inbound = event->kind == EVENT_RECEIVE || event->kind == EVENT_TOOK;
    if (is_inbound && is_our_request(message)) {
        own_work_note_request(work, who);
        return true;
    }
    if (trace_is_send(event->kind) && is_our_answer(message))
        return true;
    if (work->asked.used == 0 || !table_get(&work->asked, term_key(who)))
        return false;
    if (event->kind == EVENT_CALL || event->kind == EVENT_RETURN ||
        event->kind == EVENT_EXCEPTION || (is_inbound && is_timeout(message)))
        return true;
    if (is_inbound || trace_is_send(event->kind) || event->kind == EVENT_SPAWN ||
        event->kind == EVENT_EXIT)
        table_set(&work->asked, term_key(who), false);
    return false;
}
