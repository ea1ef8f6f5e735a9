/* Tells whether a series of readings keeps rising. A heap rises and falls with its collections, and
 * a pool rises and then stays, so neither does.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/vitals/readings.h"

typedef struct {
    Reading first, last;
} Rise;

/* Gives the stretch at the end of the series in which it keeps rising: all of it, or its later
 * half. All zero if there is none, or if it ends long before the trace that lasts from `start_ns`
 * to `end_ns`. */
Rise trend_rise(const GArray *series, int64_t start_ns, int64_t end_ns);
