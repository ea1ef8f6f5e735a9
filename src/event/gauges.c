/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/gauges.h"

#include "etf/term.h"

#include <glib.h>

/* No VM has more of anything, and a sum of many such numbers still fits 64 bits. */
#define HIGHEST_NUMBER (INT64_C(1) << 48)

/* No recording lasts for more milliseconds, and so many still fit 64 bits as nanoseconds. */
#define LONGEST_MS (INT64_C(1) << 40)

/* clang-format off */
const GaugeInfo trace_gauges[GAUGE_COUNT] = {
    [GAUGE_SCHEDULER_USE] =   { EVENT_VITALS, UNIT_PERCENT, "scheduler_use", "scheduler use", "The percentage of their time for which the node's normal schedulers have worked since the sample before" },
    [GAUGE_DIRTY_USE] =       { EVENT_VITALS, UNIT_PERCENT, "dirty_use", "dirty scheduler use", "The percentage of their time for which the node's dirty CPU schedulers have worked since the sample before" },
    [GAUGE_RUN_QUEUE] =       { EVENT_VITALS, UNIT_COUNT, "run_queue", "run queue", "The processes and ports that are ready to run and wait for a scheduler" },
    [GAUGE_NODE_REDUCTIONS] = { EVENT_VITALS, UNIT_COUNT, "reductions", "reductions", "The reductions of the whole node since the sample before" },
    [GAUGE_NODE_MEMORY] =     { EVENT_VITALS, UNIT_BYTES, "memory", "memory", "The bytes that the node has in use" },
    [GAUGE_PROCESS_MEMORY] =  { EVENT_VITALS, UNIT_BYTES, "process_memory", "memory of processes", "The bytes of all the node's processes" },
    [GAUGE_BINARY_MEMORY] =   { EVENT_VITALS, UNIT_BYTES, "binary_memory", "memory of binaries", "The bytes of all the node's binaries that lie outside the heaps" },
    [GAUGE_ETS_MEMORY] =      { EVENT_VITALS, UNIT_BYTES, "ets_memory", "memory of tables", "The bytes of all the node's ETS tables" },
    [GAUGE_CODE_MEMORY] =     { EVENT_VITALS, UNIT_BYTES, "code_memory", "memory of code", "The bytes of the node's loaded code" },
    [GAUGE_TIE_MEMORY] =      { EVENT_VITALS, UNIT_BYTES, "tie_memory", "memory of monitors, links, timers and messages", "The bytes with which the node keeps track of monitors, links, timers and messages, where those are very many" },
    [GAUGE_PROCESSES] =       { EVENT_VITALS, UNIT_COUNT, "processes", "processes", "The number of the node's processes" },
    [GAUGE_PROCESS_LIMIT] =   { EVENT_VITALS, UNIT_COUNT, "process_limit", "limit on processes", "How many processes the node can have" },
    [GAUGE_NODE_PORTS] =      { EVENT_VITALS, UNIT_COUNT, "ports", "ports", "The number of the node's ports" },
    [GAUGE_PORT_LIMIT] =      { EVENT_VITALS, UNIT_COUNT, "port_limit", "limit on ports", "How many ports the node can have" },
    [GAUGE_ATOMS] =           { EVENT_VITALS, UNIT_COUNT, "atoms", "atoms", "The number of the node's atoms" },
    [GAUGE_ATOM_LIMIT] =      { EVENT_VITALS, UNIT_COUNT, "atom_limit", "limit on atoms", "How many atoms the node can have" },
    [GAUGE_TABLES] =          { EVENT_VITALS, UNIT_COUNT, "tables", "tables", "The number of the node's ETS tables" },
    [GAUGE_UNSEEN] =          { EVENT_VITALS, UNIT_COUNT, "unseen", "unseen processes", "The idle processes of a large node that the recorder has yet to look at" },
    [GAUGE_REDUCTIONS] =      { EVENT_USAGE, UNIT_COUNT, "reductions", "reductions", "The reductions of the process since the node's sample before" },
    [GAUGE_MEMORY] =          { EVENT_USAGE, UNIT_BYTES, "memory", "memory", "The bytes of the process, with its heap, stack, mailbox, monitors and links" },
    [GAUGE_BINARIES] =        { EVENT_USAGE, UNIT_BYTES, "binaries", "binaries", "The bytes of the binaries outside its heap that the process refers to, and may share with others" },
    [GAUGE_TIES] =            { EVENT_USAGE, UNIT_BYTES, "ties", "monitors and links", "The bytes of a process with an empty mailbox that are not its heap, which are mostly monitors and links" },
    [GAUGE_MONITORS] =        { EVENT_USAGE, UNIT_COUNT, "monitors", "monitors", "The monitors that the process has set, where it has many" },
    [GAUGE_MAILBOX] =         { EVENT_USAGE, UNIT_COUNT, "queue_length", "mailbox", "The messages in the mailbox of the process" },
    [GAUGE_PORTS] =           { EVENT_USAGE, UNIT_COUNT, "ports", "ports", "The ports that the process owns, where the node's have grown" },
    [GAUGE_ROWS] =            { EVENT_TABLE, UNIT_COUNT, "rows", "rows", "The rows of the ETS table" },
    [GAUGE_TABLE_MEMORY] =    { EVENT_TABLE, UNIT_BYTES, "memory", "memory", "The bytes of the ETS table, without the binaries that lie outside it" },
};
/* clang-format on */

int64_t trace_sample_number(EtfTerm facts, const char *key)
{
    EtfToken number;
    return etf_match(etf_lookup(facts, key), ETF_INTEGER, &number)
               ? CLAMP(number.integer, -1, HIGHEST_NUMBER)
               : -1;
}

int64_t trace_sample_time(EtfTerm facts)
{
    return CLAMP(trace_sample_number(facts, "time"), 0, LONGEST_MS) * (NS_PER_SECOND / 1000);
}

int64_t trace_gauge_of(const TraceEvent *event, Gauge gauge)
{
    return event->kind == trace_gauges[gauge].kind
               ? trace_sample_number(event->elements[ELEMENT_DETAILS], trace_gauges[gauge].key)
               : -1;
}

/* GLib's own words for a size follow the locale, and ours must not. */
static void add_bytes(Text *text, int64_t bytes)
{
    static const char *const units[] = { " B", " kB", " MB", " GB", " TB" };
    size_t unit = 0;
    int64_t size = 1;
    for (; bytes >= 1000 * size && unit + 1 < G_N_ELEMENTS(units); unit++)
        size *= 1000;
    text_add_int(text, bytes / size);
    if (unit > 0 && bytes < 100 * size) {
        text_add_char(text, '.');
        text_add_int(text, bytes % size * 10 / size);
    }
    text_add(text, units[unit]);
}

void trace_add_amount(Text *text, GaugeUnit unit, int64_t amount)
{
    if (unit == UNIT_BYTES)
        add_bytes(text, amount);
    else
        text_add_int(text, amount);
    if (unit == UNIT_PERCENT)
        text_add_char(text, '%');
}
