/* Knows up to what time the trace has watched each system. A request that is still open has waited
 * at least until then.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"

typedef struct HorizonTracker HorizonTracker;

HorizonTracker *horizons_new(const Basics *basics);
void horizons_free(HorizonTracker *tracker);
void horizons_track(HorizonTracker *tracker, const Event *event);

/* Takes any record, and heeds those in which our recorder says when it started and stopped. A
 * system that hangs has no last event to tell that. */
void horizons_track_recorder(HorizonTracker *tracker, EventId id, int64_t ns,
                             const TraceEvent *record);

/* How long the event's system was watched after it. NO_DURATION if the trace cannot tell. */
int64_t horizons_time_after(const HorizonTracker *tracker, EventId event);

/* The record with which the latest recording of this party's node began. NO_EVENT if the trace had
 * not named the node before it. */
EventId horizons_recording_start(const HorizonTracker *tracker, NamingId party);
