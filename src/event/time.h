/* Reads and writes the timestamps of events. The trace flags decide which clock stamps an event,
 * and only the form and size of the timestamp show which one it was.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

#define NS_PER_SECOND INT64_C(1000000000)

/* The limit for times that are parsed or shifted. It is in the year 2255, and fits int64_t. */
#define TRACE_LATEST_NS (INT64_C(9000000000) * NS_PER_SECOND)

typedef enum {
    CLOCK_NONE,        /* there is no timestamp */
    CLOCK_WALL,        /* since 1970 */
    CLOCK_CPU,         /* CPU time used */
    CLOCK_SINCE_START, /* monotonic: since the VM started, or for a probe log since boot */
    CLOCK_COUNT
} TraceClock;

typedef struct {
    TraceClock clock;
    int64_t ns; /* nanoseconds on that clock; never negative */
} TraceTime;

/* CLOCK_NONE if the term is no timestamp. */
TraceTime trace_time_of(EtfTerm stamp);

/* Whether a {Mega, Seconds, Micro} of this size is taken for wall time or for CPU time. */
TraceClock trace_clock_of_tuple(int64_t seconds);

/* Appends a timestamp as a VM would write it. With `nanoseconds`, a {Mega, Seconds, Micro} tuple
 * gets the nanoseconds as a fourth element, which only probe records have. */
void trace_write_time(GByteArray *out, TraceTime time, bool nanoseconds);

/* Parses decimal seconds, with an optional sign and fraction, into nanoseconds. It is exact, which
 * a double would not be. False for any other text, and from TRACE_LATEST_NS on. */
bool trace_parse_seconds(const char *text, int64_t *ns);

/* "none", "wall", "cpu" or "monotonic". */
const char *trace_clock_name(TraceClock clock);
