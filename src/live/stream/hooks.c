/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/hooks.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/coverage/term_cut.h"

bool hook_parse(Hook *hook, const TraceEvent *event)
{
    EtfTerm built[3 + G_N_ELEMENTS(hook->parts)] = { 0 };
    *hook = (Hook){ 0 };
    if (event->kind != EVENT_CALL ||
        etf_tuple_elements(event->elements[ELEMENT_MATCH_RESULT], built, G_N_ELEMENTS(built)) < 2 ||
        !etf_is_atom(built[0], "erltrace"))
        return false;
    *hook = (Hook){ etf_is_atom(built[1], "none") ? (EtfTerm){ 0 } : built[1],
                    built[2],
                    { built[3], built[4], built[5] } };
    return true;
}

void hooks_clear(Hooks *hooks)
{
    table_clear(&hooks->called);
}

void hooks_add_evidence(const Hook *hook, const TraceEvent *event, bool is_paused,
                        const EventSink *sink)
{
    if (etf_is_atom(hook->kind, "took")) {
        sink_add_event(sink, event, "took", hook->parts, 1);
    } else if (etf_is_atom(hook->kind, "took_wrapped")) {
        sink_add_event(sink, event, "took", hook->parts, 2);
    } else if (etf_is_atom(hook->kind, "postponed")) {
        sink_add_event(sink, event, "postponed", hook->parts, 1);
    } else if (etf_is_atom(hook->kind, "alarm") && is_paused) {
        sink_add_event(sink, event, "send", hook->parts, 2);
    }
}

/* A cut may have taken so many arguments that their number is wrong. The arity then stays. */
static void add_call(const Hook *hook, const TraceEvent *event, const EventSink *sink)
{
    EtfTerm function = event->elements[ELEMENT_MFA], parts[3];
    EtfToken arity, list;
    g_autoptr(GByteArray) whole = g_byte_array_new();
    if (etf_tuple(function, parts, 3) && etf_match(parts[2], ETF_INTEGER, &arity) &&
        etf_peek(hook->arguments, &list) && !trace_is_term_cut(hook->arguments) &&
        list.count == arity.integer) {
        etf_write_term(whole, (EtfTerm){ function.start, parts[2].start });
        etf_write_term(whole, term_alone(hook->arguments));
        function = term_in(whole);
    }
    sink_add_event(sink, event, "call", &function, 1);
}

void hooks_pass(Hooks *hooks, const Hook *hook, const TraceEvent *event, const EventSink *sink)
{
    bool is_return = event->kind == EVENT_RETURN || event->kind == EVENT_EXCEPTION;
    if (hook->arguments.start) {
        table_set(&hooks->called, term_key(event->elements[ELEMENT_MFA]), true);
        add_call(hook, event, sink);
    } else if (is_return ? table_get(&hooks->called, term_key(event->elements[ELEMENT_MFA]))
                         : event->kind != EVENT_CALL) {
        sink->take(sink->data, event);
    }
}
