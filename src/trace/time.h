/* The clocks that stamp events.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#define NS_PER_SECOND INT64_C(1000000000)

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

/* "none", "wall", "cpu" or "monotonic". */
const char *trace_clock_name(TraceClock clock);
