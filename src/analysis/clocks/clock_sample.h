/* Bounds the offsets of the nodes' clocks without the analysis, and in a fixed amount of memory.
 * It uses the messages that hold a reference and were sent once and received once. Of a large trace
 * it keeps a part, chosen by content so that both ends of a message are kept or neither. The bounds
 * are then wider than the analysis finds them, but as true. The order of events does not matter.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/clocks.h"
#include "event/event.h"

typedef struct ClockSample ClockSample;

ClockSample *clock_sample_new(void);
void clock_sample_free(ClockSample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClockSample, clock_sample_free)

void clock_sample_add(ClockSample *sample, const TraceEvent *event);

/* Call it once, after the last event. The result lives as long as the sample. */
const Clocks *clock_sample_conclude(ClockSample *sample);
