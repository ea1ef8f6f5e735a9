/* Follows who owns each ETS table, from our recorder's evidence. A call that finds no table is tied
 * to the table's end: the exit of its owner, or the call that deleted or renamed it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "analysis/guess.h"

typedef struct TableTracker TableTracker;

TableTracker *tables_new(const Basics *basics);
void tables_free(TableTracker *tracker);
void tables_track(TableTracker *tracker, const Event *event);

/* Takes any record, and heeds the one that begins a recording. */
void tables_track_recorder(TableTracker *tracker, const TraceEvent *record);

/* Only an exit or a log event that tells of a missing table has these. */
typedef struct {
    FrameNumber gone_in;
    ProcessId owner;  /* if the table went with its exit; else NO_PROCESS */
    const char *name; /* the table's, or its reference if the name is not known */
} TableFindings;

Guesses tables_find(const TableTracker *tracker, EventId event, TableFindings *found);
