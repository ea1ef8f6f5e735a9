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

/* Visits the sender of each of the latest messages to arrive before the peak, as many as the peak
 * is high. Those are the ones that were waiting, unless the process picks its messages. A sender
 * that is not known is NO_PROCESS. Messages from before the trace are left out. */
typedef void SenderVisit(void *data, ProcessId sender);
void peaks_visit_senders(const PeakTracker *tracker, ProcessId process, SenderVisit *visit,
                         void *data);
