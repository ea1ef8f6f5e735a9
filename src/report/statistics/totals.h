/* What a trace holds, in sum. This needs no analysis, so its memory does not grow with the trace.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/clocks/clock_sample.h"
#include "event/record.h"

#define MOST_FAULTS_LISTED 100

/* The records that one kind of clock has stamped. */
typedef struct {
    uint64_t records;
    int64_t first, last; /* the earliest and the latest time */
} ClockSpan;

/* A frame that is no sound record, or the record of one that an earlier command left out. */
typedef struct {
    char *path;
    uint64_t offset;
    char *cause;
} Fault;

typedef struct {
    uint64_t records;                  /* the sound ones */
    uint64_t counted[COUNTS_AS_COUNT]; /* how many of those are events, and how many evidence */
    GTree *nodes, *tags;               /* from each name to a uint64_t, the number of its records */
    ClockSpan clocks[CLOCK_COUNT];
    uint64_t drops;   /* the drop records */
    uint64_t dropped; /* the events that those count */
    uint64_t faults;
    size_t listed_count;
    Fault listed[MOST_FAULTS_LISTED]; /* the first of the faults */
} Totals;

void totals_init(Totals *totals);
void totals_clear(Totals *totals);

/* Also shows each sound event to `sample`, unless that is NULL. */
void totals_add(Totals *totals, const TraceFrame *frame, ClockSample *sample);
