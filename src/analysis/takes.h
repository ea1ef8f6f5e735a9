/* Pairs each message that a behaviour takes out of its mailbox with the receive that put it there.
 * Only our recorder writes such events, and a trace without them costs this tracker nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/messages.h"

typedef struct TakeTracker TakeTracker;

TakeTracker *takes_new(const Basics *basics, const MessageTracker *messages);
void takes_free(TakeTracker *tracker);
void takes_track(TakeTracker *tracker, const Event *event);

/* NO_EVENT unless the event is a take, and its message's receive is in the trace. */
EventId takes_receive(const TakeTracker *tracker, EventId take);

/* NO_EVENT unless the event is a receive whose message has been taken. */
EventId takes_of(const TakeTracker *tracker, EventId receive);

/* The newest receive of a message with this nodes_hash_term, if the process has yet to get that
 * far. NO_EVENT until the trace has a take. */
EventId takes_waiting(const TakeTracker *tracker, ProcessId process, uint64_t content);

/* The process's latest take so far, or NO_EVENT. */
EventId takes_latest(const TakeTracker *tracker, ProcessId process);

typedef struct {
    FrameNumber taken_in;             /* on a send or a receive */
    bool was_wrapped;                 /* only that frame shows what the callback got */
    FrameNumber sent_in, received_in; /* on a take */
    int64_t stay;                     /* in the mailbox, on a receive and a take */
} TakeFindings;

Guesses takes_find(const TakeTracker *tracker, EventId event, bool complete, TakeFindings *found);
