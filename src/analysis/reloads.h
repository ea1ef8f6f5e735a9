/* Finds the traced modules that were loaded anew, which takes their trace patterns away. Our
 * recorder says so in a notice. In any other trace, a request to the code server may show it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "event/event.h"

typedef struct ReloadTracker ReloadTracker;

ReloadTracker *reloads_new(const Basics *basics);
void reloads_free(ReloadTracker *tracker);
void reloads_track(ReloadTracker *tracker, const Event *event);
void reloads_track_recorder(ReloadTracker *tracker, EventId id, const TraceEvent *event);

/* Each module is listed once, with the first frame that shows its reload. */
typedef struct {
    const char *module;
    FrameNumber frame;
    bool was_traced; /* otherwise the trace does not show whether it was */
} Reload;

uint32_t reloads_count(const ReloadTracker *tracker);
Reload reloads_at(const ReloadTracker *tracker, uint32_t index);
