/* Knows how long each mailbox was at its longest, and whose messages were in it then. Lengths come
 * from our recorder's samples and from probes. A trace without those costs this tracker nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/messages.h"

typedef struct PeakTracker PeakTracker;

PeakTracker *peaks_new(const Basics *basics, const MessageTracker *messages);
void peaks_free(PeakTracker *tracker);
void peaks_track(PeakTracker *tracker, const Event *event);

typedef struct {
    FrameNumber seen_in; /* the first frame that shows this length; NO_FRAME if there is no peak */
    uint32_t length;
} Peak;

Peak peaks_of(const PeakTracker *tracker, ProcessId process);

typedef enum {
    /* The latest before the peak, as many as that is high. Those are the messages that were
     * waiting, unless the process picks them. */
    ARRIVALS_AT_PEAK,
    ARRIVALS_ALL,
} Arrivals;

/* Visits the sender of each message, or NO_PROCESS where that is not known. Messages from before
 * the trace are left out. */
typedef void SenderVisit(void *data, ProcessId sender);
void peaks_visit_senders(const PeakTracker *tracker, ProcessId process, Arrivals which,
                         SenderVisit *visit, void *data);
