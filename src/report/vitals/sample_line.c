/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/vitals/sample_line.h"

#include "analysis/vitals/stills.h"
#include "event/exits/reason.h"
#include "event/gauges.h"
#include "event/sockets/endpoint.h"

#include <glib.h>

typedef enum {
    AS_TERM,
    AS_BYTES,
    AS_PERCENT,
    AS_TIME,    /* of milliseconds */
    AS_PLACE,   /* of a stack trace */
    AS_ADDRESS, /* of {Address, Port} */
} Form;

/* The facts that a line has, in their order, with the words before and after each. A zero is
 * left out where a comma would come before it. */
/* clang-format off */
static const struct {
    TraceEventKind kind;
    const char *key;
    Form form;
    const char *before, *after;
} parts[] = {
    { EVENT_VITALS, "scheduler_use",  AS_PERCENT, " schedulers ", "," },
    { EVENT_VITALS, "run_queue",      AS_TERM,    " run queue ", "," },
    { EVENT_VITALS, "memory",         AS_BYTES,   " ", "," },
    { EVENT_VITALS, "processes",      AS_TERM,    " ", " processes," },
    { EVENT_VITALS, "ports",          AS_TERM,    " ", " ports," },
    { EVENT_VITALS, "atoms",          AS_TERM,    " ", " atoms" },
    { EVENT_USAGE,  "reductions",     AS_TERM,    " ", " reductions" },
    { EVENT_USAGE,  "memory",         AS_BYTES,   ", ", "" },
    { EVENT_USAGE,  "binaries",       AS_BYTES,   ", ", " of binaries" },
    { EVENT_USAGE,  "monitors",       AS_TERM,    ", ", " monitors" },
    { EVENT_USAGE,  "ports",          AS_TERM,    ", ", " ports" },
    { EVENT_USAGE,  "peer",           AS_ADDRESS, ", most often to ", "" },
    { EVENT_USAGE,  "queue_length",   AS_TERM,    ", ", " waiting" },
    { EVENT_USAGE,  "stack",          AS_PLACE,   ", in ", "" },
    { EVENT_TABLE,  "name",           AS_TERM,    " ", ":" },
    { EVENT_TABLE,  "rows",           AS_TERM,    " ", " rows," },
    { EVENT_TABLE,  "memory",         AS_BYTES,   " ", "" },
    { EVENT_BUSY,   "time",           AS_TIME,    " for ", "" },
    { EVENT_BUSY,   "stack",          AS_PLACE,   " in ", "" },
    { EVENT_STILL,  "time",           AS_TIME,    " for ", "" },
    { EVENT_STILL,  "stack",          AS_PLACE,   " in ", "" },
    { EVENT_STILL,  "peer",           AS_ADDRESS, ", peer ", "" },
    { EVENT_STILL,  "unsent",         AS_BYTES,   ", ", " unsent" },
    { EVENT_STILL,  "queue_length",   AS_TERM,    ", ", " waiting" },
    { EVENT_LOCK,   "resource",       AS_TERM,    " ", "" },
    { EVENT_LOCK,   "time",           AS_TIME,    " held for ", "" },
    { EVENT_STALL,  "kind",           AS_TERM,    " ", "" },
    { EVENT_STALL,  "count",          AS_TERM,    " ×", "" },
    { EVENT_STALL,  "time",           AS_TIME,    ", up to ", "" },
    { EVENT_STALL,  "stack",          AS_PLACE,   " in ", "" },
};
/* clang-format on */

/* The user's own line says where to look, and the innermost function what is done there. */
static void add_place(Text *text, EtfTerm stack, const EtfStyle *style)
{
    EtfTerm first = { 0 };
    TracePlace place, innermost;
    etf_list_elements(stack, &first, 1);
    if (!trace_stack_place(stack, &place) || !trace_place_parse(&innermost, first)) {
        text_add(text, "unknown code");
        return;
    }
    trace_add_place(text, &place, style);
    if (innermost.function.module.bytes != place.function.module.bytes) {
        text_add(text, ", at ");
        trace_add_place(text, &(TracePlace){ .function = innermost.function }, style);
    }
}

static void add_address(Text *text, EtfTerm term, const EtfStyle *style)
{
    SocketEndpoint endpoint = socket_endpoint_of_term(term);
    if (endpoint.address_size != IPV4_SIZE) {
        etf_print(text, term, style);
        return;
    }
    for (size_t i = 0; i < IPV4_SIZE; i++) {
        text_add_uint(text, endpoint.address[i]);
        text_add_char(text, i + 1 < IPV4_SIZE ? '.' : ':');
    }
    text_add_uint(text, endpoint.port);
}

static void add_value(Text *text, EtfTerm facts, const char *key, Form form, const EtfStyle *style)
{
    int64_t number = trace_sample_number(facts, key);
    if (form == AS_PLACE)
        add_place(text, etf_lookup(facts, key), style);
    else if (form == AS_ADDRESS)
        add_address(text, etf_lookup(facts, key), style);
    else if (form == AS_TERM || number < 0)
        etf_print(text, etf_lookup(facts, key), style);
    else if (form == AS_TIME)
        text_add_duration(text, trace_sample_time(facts));
    else
        trace_add_amount(text, form == AS_BYTES ? UNIT_BYTES : UNIT_PERCENT, number);
}

void trace_add_sample(Text *text, const TraceEvent *sample, const EtfStyle *style)
{
    EtfTerm facts = sample->elements[ELEMENT_DETAILS];
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].kind != sample->kind || !etf_lookup(facts, parts[i].key).start ||
            (*parts[i].before == ',' && trace_sample_number(facts, parts[i].key) == 0))
            continue;
        text_add(text, parts[i].before);
        add_value(text, facts, parts[i].key, parts[i].form, style);
        text_add(text, parts[i].after);
        /* With much mail, a process may have done a little between two looks. */
        if (sample->kind == EVENT_STILL && parts[i].form == AS_TIME &&
            trace_sample_number(facts, "queue_length") >= NOTABLE_MAIL)
            text_add(text, " at each look");
    }
}
