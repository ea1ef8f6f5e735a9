/* Numbers the pairs of processes that exchange messages, as Wireshark numbers TCP streams.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/messages.h"

#define NO_STREAM (-1)

typedef struct StreamTracker StreamTracker;

StreamTracker *streams_new(const Basics *basics, const MessageTracker *messages);
void streams_free(StreamTracker *tracker);
void streams_track(StreamTracker *tracker, const Event *event);

/* Counted from 0 in the order of their first messages, whichever way those went. */
int64_t streams_between(const StreamTracker *tracker, ProcessId one, ProcessId other);

uint32_t streams_count(const StreamTracker *tracker);
