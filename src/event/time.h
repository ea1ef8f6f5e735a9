/* The clocks that stamp events.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

#define NS_PER_SECOND INT64_C(1000000000)

#define TRACE_LATEST_NS (INT64_C(9000000000) * NS_PER_SECOND)

typedef enum {
    CLOCK_NONE,
    CLOCK_WALL,
    CLOCK_CPU,
    CLOCK_UPTIME,
    CLOCK_COUNT
} TraceClock;

typedef struct {
    TraceClock clock;
    int64_t ns; /* since 1970, of CPU time used, or since the VM started; never negative */
} TraceTime;

/* CLOCK_NONE if the term is no timestamp. */
TraceTime trace_time_of(EtfTerm stamp);

/* Appends a timestamp as a VM would write it. With `nanoseconds`, wall time gets them as a fourth
 * element. */
void trace_write_time(GByteArray *out, TraceTime time, bool nanoseconds);

/* Seconds with an optional sign and fraction, without a float's rounding. */
bool trace_parse_seconds(const char *text, int64_t *ns);

/* "none", "wall", "cpu" or "monotonic". */
const char *trace_clock_name(TraceClock clock);
