/* Pairs the start and the end of each garbage collection, and of each turn on a scheduler.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"

typedef struct SliceTracker SliceTracker;

SliceTracker *slices_new(const Basics *basics);
void slices_free(SliceTracker *tracker);
void slices_track(SliceTracker *tracker, const Event *event);

typedef struct {
    FrameNumber start_in; /* on the end */
    FrameNumber end_in;   /* on the start */
    int64_t duration;
} SliceFindings;

void slices_find(const SliceTracker *tracker, EventId event, SliceFindings *found);
