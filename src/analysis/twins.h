/* Links a send that was observed without its content to its twin, the other record of the same
 * send that has the content. A joined probe says how far away in time its twin is.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/messages.h"

typedef struct TwinTracker TwinTracker;

TwinTracker *twins_new(const Basics *basics, const MessageTracker *messages);
void twins_free(TwinTracker *tracker);
void twins_track(TwinTracker *tracker, const Event *event);

typedef struct {
    FrameNumber content_in;
} TwinFindings;

void twins_find(const TwinTracker *tracker, EventId event, TwinFindings *found);
