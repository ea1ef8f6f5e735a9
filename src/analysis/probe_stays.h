/* Times each message's stay in a mailbox. Only probes see a message enter and leave one, and they
 * give its size and nothing else. So the messages of one size are taken to leave in order.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "analysis/guess.h"

typedef struct ProbeStayTracker ProbeStayTracker;

ProbeStayTracker *probe_stays_new(const Basics *basics);
void probe_stays_free(ProbeStayTracker *tracker);
void probe_stays_track(ProbeStayTracker *tracker, const Event *event);

typedef struct {
    int64_t stay; /* on both the entering and the leaving */
} ProbeStayFindings;

Guesses probe_stays_find(const ProbeStayTracker *tracker, EventId event, ProbeStayFindings *found);
