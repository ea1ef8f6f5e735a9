/* Looks at the messages again once the whole file is known. messages.c must pair each end as it
 * comes, by the order of the file. That order can mislead where equal messages compete or cross
 * nodes, so the review compares the nodes' clocks and then pairs those receivers' messages anew.
 * It leaves the first pairing as it is, since more events may follow, and keeps what differs.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "analysis/messages/clock_bounds.h"
#include "analysis/messages/message_ends.h"

/* What the review says about one end in place of the first pairing. */
typedef struct {
    EventId partner;
    PackedGuesses guesses;
    bool is_revised; /* if not, the first pairing stands */
} Revision;

/* Zeroed except for the first two members, it has reviewed nothing. */
typedef struct {
    const Basics *basics;
    const MessageEnds *ends;

    EventId last_reviewed;
    Rows revisions;
    ClockBounds clocks;
    Table skews; /* by the receive that shows one best: its index in the proved clocks, plus one */
} Review;

ROW_ACCESSORS(Review, revisions, EventId, Revision, review_of, review_edit);

static inline EventId review_partner(const Review *review, EventId event)
{
    const Revision *revision = review_of(review, event);
    return revision->is_revised ? revision->partner : ends_at(review->ends, event)->partner;
}

/* Forgets any earlier result, and reviews all events so far. */
void review_run(Review *review);
void review_clear(Review *review);

/* The difference of clocks that is to be reported on this event, or NULL. */
const ClockOffset *review_skew(const Review *review, EventId event);
