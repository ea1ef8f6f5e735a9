/* What messages prove about the clocks of two nodes. No message arrives before it is sent. So the
 * time from its send to its receive, each read on its own clock, is the most that the receiver's
 * clock can be ahead. A message in the other direction gives the least.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/ids.h"
#include "analysis/storage/table.h"
#include "analysis/storage/texts.h"
#include "event/time.h"

/* A time or a difference that nothing limits. Its negative is the same in the other direction. */
#define UNBOUNDED INT64_MAX

/* One end of a message that went from one node to another. */
typedef struct {
    const char *node;
    int64_t ns;
    EventId event; /* NO_EVENT if the caller does not number its events */
} ClockReading;

/* A node as a party to a comparison. */
typedef struct {
    const char *node;
    int64_t first, last; /* on its clock: the span of the messages that were compared */
    int64_t most_ahead;  /* of the other node's clock; UNBOUNDED if it received nothing from that */
    EventId witness;     /* the receive that shows `most_ahead` */
} ClockSide;

typedef struct {
    ClockSide base, other;
    TraceClock clock;
    uint64_t messages;
} ClockOffset;

/* The other node's clock is ahead of the base's by an amount between these two. If the least is
 * more than the most, no one amount fits all messages: the clocks drifted, or one was set. */
static inline int64_t offset_least(const ClockOffset *offset)
{
    return -offset->base.most_ahead;
}

static inline int64_t offset_most(const ClockOffset *offset)
{
    return offset->other.most_ahead;
}

static inline bool offset_is_bounded(const ClockOffset *offset)
{
    return offset->base.most_ahead != UNBOUNDED && offset->other.most_ahead != UNBOUNDED;
}

/* Whether wall clocks are proved to differ. Monotonic clocks always do, and that is no fault. */
static inline bool offset_is_skew(const ClockOffset *offset)
{
    return offset->clock == CLOCK_WALL && (offset_least(offset) > 0 || offset_most(offset) < 0);
}

/* The same offset, as seen from the other node. */
static inline ClockOffset offset_reversed(const ClockOffset *offset)
{
    return (ClockOffset){ offset->other, offset->base, offset->clock, offset->messages };
}

/* Adds two times. What is unbounded stays so, and so becomes a sum that is too large. */
int64_t time_sum(int64_t one, int64_t other);

/* The same in either order. */
static inline uint64_t key_of_nodes(const char *one, const char *other)
{
    return hash_of_text(one) + hash_of_text(other);
}

/* A zeroed Clocks is empty. It borrows the names of the nodes. */
typedef struct {
    ClockOffset *offsets; /* one for each pair of nodes; the base's name sorts first */
    uint32_t count;
    Table by_nodes; /* the index plus one */
} Clocks;

void clocks_clear(Clocks *clocks);

/* Takes a message whose two ends surely belong together. */
void clocks_note(Clocks *clocks, TraceClock clock, ClockReading send, ClockReading receive);

/* Narrows what is known of two nodes by what was found in another way. */
void clocks_add(Clocks *clocks, const ClockOffset *offset);

/* Unbounded on both sides if no message connects the two. */
ClockOffset clocks_between(const Clocks *clocks, const char *base, const char *other);
