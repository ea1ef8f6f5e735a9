/* Corrects the clocks of some nodes, by rewriting their records' timestamps.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

typedef struct {
    char *node; /* its name, as etf_add_name spells it */
    int64_t ns; /* added to each of its timestamps */
    bool used;  /* set once a record has been shifted by it */
} TraceShift;

/* Returns a source that gives the frames of `source` with these TraceShifts applied. It owns
 * `source` and borrows the array. Reading fails if a shift takes a time out of its clock's
 * range. */
TraceSource *trace_shift(TraceSource *source, GArray *shifts);
