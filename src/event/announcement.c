/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/announcement.h"

#include "etf/term.h"

#include <glib.h>

/* An alarm is {Id, Description} by convention only. */
static TraceAnnouncement of_alarm(EtfTerm alarm)
{
    EtfTerm pair[2];
    return (TraceAnnouncement){ ANNOUNCES_ALARM,
                                .subject = etf_tuple(alarm, pair, 2) ? pair[0] : alarm };
}

/* The event of a gen_event manager, such as alarm_handler, rabbit_alarm or erl_signal_server. */
static TraceAnnouncement of_event(const EtfTerm *parts)
{
    static const char *const signals[] = { "sigterm", "sigquit", "sigusr1", NULL };
    EtfTerm pair[2];
    if (etf_is(parts[1], ETF_ATOM) && etf_leads_with_one_of(parts[1], signals))
        return (TraceAnnouncement){ ANNOUNCES_SIGNAL, .subject = parts[1] };
    if (!etf_tuple(parts[1], pair, 2))
        return (TraceAnnouncement){ 0 };
    if (etf_is_atom(pair[0], "clear_alarm"))
        return (TraceAnnouncement){ ANNOUNCES_ALARM_CLEARED, .subject = pair[1] };
    return etf_is_atom(pair[0], "set_alarm") ? of_alarm(pair[1]) : (TraceAnnouncement){ 0 };
}

/* {nodedown, Node} and {nodeup, Node}, perhaps with a list or a map of details after that. */
static TraceAnnouncement of_node(const EtfTerm *parts)
{
    EtfToken node;
    if (!etf_match(parts[1], ETF_ATOM, &node) || !memchr(node.atom.bytes, '@', node.atom.size))
        return (TraceAnnouncement){ 0 };
    return (TraceAnnouncement){ etf_is_atom(parts[0], "nodeup") ? ANNOUNCES_NODE_UP
                                                                : ANNOUNCES_NODE_DOWN,
                                parts[1],
                                etf_is_atom(etf_lookup(parts[2], "node_type"), "hidden") };
}

static TraceAnnouncement of_stop(const EtfTerm *parts)
{
    static const char *const orders[] = { "stop", "restart", "reboot", NULL };
    return (TraceAnnouncement){ .kind = etf_leads_with_one_of(parts[1], orders)
                                            ? ANNOUNCES_STOP
                                            : ANNOUNCES_NOTHING };
}

/* A parser is given the two or three elements of a tuple that starts with its label. */
static const struct {
    EtfAtom label;
    TraceAnnouncement (*parse)(const EtfTerm *parts);
} forms[] = {
    { ETF_ATOM_OF("notify"), of_event },  { ETF_ATOM_OF("sync_notify"), of_event },
    { ETF_ATOM_OF("nodedown"), of_node }, { ETF_ATOM_OF("nodeup"), of_node },
    { ETF_ATOM_OF("stop"), of_stop },
};

TraceAnnouncement trace_announcement_of(const TraceObservation *seen)
{
    const TraceMessage *message = seen->content.parts;
    EtfAtom label;
    if (seen->action == ACTION_SHOW_ALARM)
        return of_alarm(seen->facts);
    if (!message || (message->kind != MESSAGE_PLAIN && message->kind != MESSAGE_CALL) ||
        !etf_leading_atom(message->body, &label))
        return (TraceAnnouncement){ 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (!etf_atom_is_ascii(label, forms[i].label))
            continue;
        EtfTerm parts[3] = { 0 };
        if (etf_tuple_elements(message->body, parts, G_N_ELEMENTS(parts)) >= 2)
            return forms[i].parse(parts);
    }
    return (TraceAnnouncement){ 0 };
}
