/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/modules.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/facts.h"
#include "event/start.h"

/* Exits may not be traced. So beyond this many all are forgotten, and told once more. */
#define MOST_TOLD 2000000

void modules_clear(Modules *modules)
{
    table_clear(&modules->told);
}

static bool tells_start(const TraceEvent *event)
{
    TraceStart start;
    if (event->kind != EVENT_PROCESS)
        return event->kind == EVENT_SPAWNED;
    EtfTerm initial_call = trace_facts_parse(event->elements[ELEMENT_DETAILS]).initial_call;
    return trace_start_parse(&start, initial_call) && !trace_start_is_hidden(&start);
}

static void add_name(EtfTerm module, const TraceEvent *source, const EventSink *sink)
{
    GByteArray *out = g_byte_array_set_size(sink->scratch, 0);
    TraceEvent name;
    etf_write_tuple(out, 4);
    etf_write_name(out, "name");
    etf_write_term(out, source->elements[ELEMENT_WHO]);
    etf_write_tuple(out, 3);
    etf_write_term(out, etf_alone(module));
    etf_write_name(out, "init");
    etf_write_integer(out, 1);
    etf_write_term(out, source->elements[ELEMENT_TIME]);
    trace_event_parse(&name, term_in(out));
    sink->take(sink->data, &name);
}

void modules_add_record(Modules *modules, const Hook *hook, const TraceEvent *event,
                        const EventSink *sink)
{
    bool has_module = etf_is_atom(hook->kind, "took") && etf_is(hook->parts[1], ETF_ATOM);
    bool is_exit = event->kind == EVENT_EXIT;
    if (!has_module && !is_exit && !tells_start(event))
        return;
    if (modules->told.used > MOST_TOLD)
        table_clear(&modules->told);
    if (!table_set(&modules->told, term_key(event->elements[ELEMENT_WHO]), !is_exit) && has_module)
        add_name(hook->parts[1], event, sink);
}
