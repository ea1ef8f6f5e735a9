/* The figures in our recorder's samples. A sample has a list of {Key, Value}, and docs/vitals.md
 * says what else is in that. Fields, lines and trackers all read this one table.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "syntax/text.h"

typedef enum {
    /* These are of the node. */
    GAUGE_SCHEDULER_USE,
    GAUGE_DIRTY_USE,
    GAUGE_RUN_QUEUE,
    GAUGE_NODE_REDUCTIONS,
    GAUGE_NODE_MEMORY,
    GAUGE_PROCESS_MEMORY,
    GAUGE_BINARY_MEMORY,
    GAUGE_ETS_MEMORY,
    GAUGE_CODE_MEMORY,
    GAUGE_TIE_MEMORY,
    GAUGE_PROCESSES,
    GAUGE_PROCESS_LIMIT,
    GAUGE_NODE_PORTS,
    GAUGE_PORT_LIMIT,
    GAUGE_ATOMS,
    GAUGE_ATOM_LIMIT,
    GAUGE_TABLES,
    GAUGE_UNSEEN,

    /* These are of a process. */
    GAUGE_REDUCTIONS,
    GAUGE_MEMORY,
    GAUGE_BINARIES,
    GAUGE_TIES,
    GAUGE_MONITORS,
    GAUGE_MAILBOX,
    GAUGE_PORTS,

    /* These are of a table. */
    GAUGE_ROWS,
    GAUGE_TABLE_MEMORY,
    GAUGE_COUNT,
} Gauge;

typedef enum {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_PERCENT,
} GaugeUnit;

typedef struct {
    TraceEventKind kind; /* of the records that have it */
    GaugeUnit unit;
    const char *key;
    const char *noun;    /* what it measures, in lower case, to stand in a sentence */
    const char *meaning; /* a description that can be read alone */
} GaugeInfo;

extern const GaugeInfo trace_gauges[GAUGE_COUNT];

/* The number under this key in a sample's list. -1 if there is none, or it is negative. */
int64_t trace_sample_number(EtfTerm facts, const char *key);

/* The sample's `time` in nanoseconds, or 0 if it has none. */
int64_t trace_sample_time(EtfTerm facts);

/* -1 if the event does not have it. */
int64_t trace_gauge_of(const TraceEvent *event, Gauge gauge);

/* Such as "412", "96.0 MB" or "51%". */
void trace_add_amount(Text *text, GaugeUnit unit, int64_t amount);
