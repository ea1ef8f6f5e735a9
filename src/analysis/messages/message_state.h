/* The state of the message tracker, which only its own two files include. messages.c pairs the ends
 * as they come, and message_findings.c answers questions about them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/messages.h"
#include "analysis/messages/review.h"
#include "analysis/storage/queues.h"

typedef enum {
    TO_PROCESS,
    TO_NODE,
    ADDRESSING_COUNT
} Addressing;

typedef struct {
    EventId latest_certain_send; /* of the messages that it has received, with no guess involved */
    EventId latest_receive;
    EventId latest_send;
    bool has_waiting_receive; /* it has had one; if not, a send to it need not search */
} Correspondent;

struct MessageTracker {
    const Basics *basics;
    const NameTracker *names;

    MessageEnds ends;
    Review review;
    Rows correspondents;

    /* By receiver and content, this has the latest receive that a review has left unpaired. */
    Table latest_unsent;

    Queues sends;                      /* a send has only one Addressing, so one set holds both */
    Queues receives[ADDRESSING_COUNT]; /* most of these wait for ever: timers, untraced senders */
    Queues token_holders;              /* either end of a message that seq_trace saw */
};

ROW_ACCESSORS(MessageTracker, correspondents, ProcessId, Correspondent, correspondent_at,
              edit_correspondent);

static inline const End *end_at(const MessageTracker *tracker, EventId event)
{
    return ends_at(&tracker->ends, event);
}

static inline NamingId who_of(const MessageTracker *tracker, EventId event)
{
    return event_log_at(tracker->basics->log, event)->who;
}

static inline bool on_one_system(const MessageTracker *tracker, EventId one, EventId other)
{
    return namings_system(tracker->basics->namings, who_of(tracker, one)) ==
           namings_system(tracker->basics->namings, who_of(tracker, other));
}
