/* Corrects the clocks of some nodes, by rewriting their records' timestamps.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

typedef struct {
    char *node;
    int64_t ns;
    bool used;
} TraceShift;

/* Takes the source, and borrows the array of TraceShifts. */
TraceSource *trace_shift(TraceSource *source, GArray *shifts);
