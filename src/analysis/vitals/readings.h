/* Keeps the figures of our recorder's samples, as a series for each gauge of each node, process and
 * table. A trace without samples costs this tracker nothing.
 *
 * The recorder writes a sample only of what leads and has changed. Now and then, and at its end, it
 * takes a census, and writes all that leads. So what has no sample since then is no longer current.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "event/gauges.h"

#include <glib.h>

typedef struct ReadingTracker ReadingTracker;

ReadingTracker *readings_new(const Basics *basics);
void readings_free(ReadingTracker *tracker);
void readings_track(ReadingTracker *tracker, const Event *event);

/* Takes any record, and heeds the samples of a whole node. */
void readings_track_node(ReadingTracker *tracker, EventId id, int64_t ns, const TraceEvent *record);

typedef struct {
    EventId event;
    int64_t ns;
    int64_t value;
} Reading;

/* What the samples are about. */
typedef struct {
    SystemId system;
    const char *node;
    ProcessId process;           /* NO_PROCESS for a node; for a table, its latest owner */
    const char *table;           /* its name; NULL for a node or a process */
    GArray *series[GAUGE_COUNT]; /* of Reading, in the order of the file; NULL if there is none */
    EventId latest;              /* its latest sample */
    ProcessId monitored; /* of a process with many monitors: the one that most of them are on */
    int64_t monitored_times;
} Subject;

/* They are numbered from 0, and live as long as the tracker. */
guint readings_count(const ReadingTracker *tracker);
const Subject *readings_at(const ReadingTracker *tracker, guint index);

/* NULL if there is no sample of it. */
const Subject *readings_of_node(const ReadingTracker *tracker, SystemId system);
const Subject *readings_of_process(const ReadingTracker *tracker, ProcessId process);

/* Whether no census of this system has begun after the event. */
bool readings_is_current(const ReadingTracker *tracker, SystemId system, EventId sample);

/* A reading with NO_EVENT and the value -1 if the subject has none, or is NULL. */
static inline Reading latest_reading(const Subject *subject, Gauge gauge)
{
    const GArray *series = subject ? subject->series[gauge] : NULL;
    return series ? g_array_index(series, Reading, series->len - 1) : (Reading){ .value = -1 };
}

/* The same for the first reading with the highest value. */
Reading peak_reading(const Subject *subject, Gauge gauge);
