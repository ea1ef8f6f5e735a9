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
    g_clear_pointer(&hooks->purge, g_byte_array_unref);
}

/* The hooks whose first parts are the elements of an event. */
/* clang-format off */
static const struct {
    const char *kind, *tag;
    size_t parts;
    bool only_in_pause; /* at other times the VM makes that event */
} plain_hooks[] = {
    { "took",         "took",         1, false },
    { "took_wrapped", "took",         2, false },
    { "postponed",    "postponed",    1, false },
    { "table_delete", "table_delete", 2, false },
    { "table_rename", "table_rename", 2, false },
    { "alarm",        "send",         2, true },
};
/* clang-format on */

static bool is_new_table(const Hooks *hooks, const TraceEvent *event)
{
    TraceMfa mfa;
    return hooks->notes_tables && event->kind == EVENT_RETURN &&
           trace_mfa_parse(&mfa, event->elements[ELEMENT_MFA]) && etf_atom_is(mfa.module, "ets") &&
           etf_atom_is(mfa.function, "new");
}

/* What is lost may be the start of another purge. */
static void note_purge(Hooks *hooks, const Hook *hook, const TraceEvent *event)
{
    bool begins = etf_is_atom(hook->kind, "purge");
    if (begins || event->kind == EVENT_DROP)
        g_clear_pointer(&hooks->purge, g_byte_array_unref);
    if (!begins)
        return;
    hooks->purge = g_byte_array_new();
    etf_write_tuple(hooks->purge, 2);
    etf_write_name(hooks->purge, "purge");
    etf_write_term(hooks->purge, etf_alone(hook->parts[0]));
}

/* The line of the code purger would say less than the module that it is purging. */
static void add_signal(const Hooks *hooks, const Hook *hook, const TraceEvent *event,
                       const EventSink *sink)
{
    static const char *const purger[] = { "erts_code_purger", NULL };
    bool is_purge = hooks->purge && etf_leads_with_one_of(hook->parts[2], purger);
    EtfTerm terms[] = { hook->parts[0], hook->parts[1],
                        is_purge ? term_in(hooks->purge) : hook->parts[2] };
    sink_add_event(sink, event, "signal", terms, G_N_ELEMENTS(terms));
}

void hooks_add_evidence(Hooks *hooks, const Hook *hook, const TraceEvent *event, bool is_paused,
                        const EventSink *sink)
{
    note_purge(hooks, hook, event);
    if (etf_is_atom(hook->kind, "signal"))
        add_signal(hooks, hook, event, sink);
    hooks->notes_tables |= etf_is_atom(hook->kind, "table_new");
    if (is_new_table(hooks, event))
        sink_add_event(sink, event, "table_new", &event->elements[ELEMENT_RESULT], 1);
    for (size_t i = 0; hook->kind.start && i < G_N_ELEMENTS(plain_hooks); i++) {
        if (etf_is_atom(hook->kind, plain_hooks[i].kind)) {
            if (is_paused || !plain_hooks[i].only_in_pause)
                sink_add_event(sink, event, plain_hooks[i].tag, hook->parts, plain_hooks[i].parts);
            return;
        }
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
        etf_write_term(whole, etf_alone(hook->arguments));
        function = term_in(whole);
    }
    sink_add_event(sink, event, "call", &function, 1);
}

void hooks_pass(Hooks *hooks, const Hook *hook, const TraceEvent *event, const EventSink *sink)
{
    bool is_return = event->kind == EVENT_RETURN || event->kind == EVENT_EXCEPTION;
    if (is_new_table(hooks, event) && !hooks->wants_returns)
        return;
    if (hook->arguments.start) {
        table_set(&hooks->called, term_key(event->elements[ELEMENT_MFA]), true);
        add_call(hook, event, sink);
    } else if (is_return ? table_get(&hooks->called, term_key(event->elements[ELEMENT_MFA]))
                         : event->kind != EVENT_CALL) {
        sink->take(sink->data, event);
    }
}
