/* What an event of the library `telemetry` means. Our recorder writes one as {trace_ts, Pid,
 * telemetry, Name, Details, Time}. docs/telemetry.md lists the details and the known libraries.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/observation.h"
#include "event/work.h"
#include "syntax/print.h"

typedef enum {
    SPAN_START,
    SPAN_STOP,
    SPAN_WHOLE, /* the work is told once, at its end, as Ecto's query is */
    SPAN_NOTE,  /* it only adds details to the open work of its kind in this process */
} SpanPhase;

/* What one record tells of a piece of work. It borrows the record's bytes. */
typedef struct {
    SpanPhase phase;
    RequestKind kind;
    /* This is the same for a start and its stop, within one process. That of a job is the same
     * throughout its node, since another process tells of a job that has timed out or crashed. */
    uint64_t key;
    uint64_t sort;        /* the same for all spans of one name */
    bool is_made;         /* this node is the client */
    bool is_housekeeping; /* nobody waits for it, or it lasts by design */
    /* An exception may still be answered with a 4xx, which is no failure. Only another record of
     * the same request can show that. */
    bool has_failed;
    int64_t duration, pool_wait; /* in nanoseconds, or -1; the first includes the second */

    /* The rest is private. */
    const struct SpanSource *source;
    EtfTerm name, details;
    size_t words;      /* how many atoms of the name say what the work is */
    bool is_exception; /* the name ends with that word */
} TraceSpan;

/* False if the record is no part of any work. */
bool trace_span_parse(TraceSpan *span, const TraceObservation *seen);

/* Whether the record, by itself, tells of work that has failed. */
bool trace_telemetry_has_failed(EtfTerm name, EtfTerm details);

/* Adds it escaped and as one line. False, with nothing added, if the record does not have it. */
bool trace_span_add_detail(Text *text, const TraceSpan *span, WorkDetail detail);

/* An event's name with dots between its atoms: "phoenix.endpoint.stop". */
void trace_add_telemetry_name(Text *text, EtfTerm name);

/* The record in a line: "bandit.request.stop GET /orders 200, 12 ms". An exception with a place
 * comes before that, and its message after. */
void trace_add_telemetry(Text *text, EtfTerm name, EtfTerm details, const EtfStyle *style);
