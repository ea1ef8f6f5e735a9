/* Measures how often each process gets the same message from a timer. A process that sets a new
 * timer without cancelling the old one gets ever more of them. Only our recorder says that a timer
 * sent a message.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/vitals/readings.h"

typedef struct TickTracker TickTracker;

TickTracker *ticks_new(const Basics *basics);
void ticks_free(TickTracker *tracker);
void ticks_track(TickTracker *tracker, const Event *event);

/* Of GArray of Reading: for each process and message that is frequent, its ticks in a second. The
 * event of a reading is one of those receives. */
const GPtrArray *ticks_rates(const TickTracker *tracker);
