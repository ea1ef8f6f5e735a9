/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/clocks.h"

#include <string.h>

int64_t time_sum(int64_t one, int64_t other)
{
    if (ABS(one) == UNBOUNDED || ABS(other) == UNBOUNDED)
        return ABS(one) == UNBOUNDED ? one : other;
    if (other > 0 && one > UNBOUNDED - other)
        return UNBOUNDED;
    return other < 0 && one < -UNBOUNDED - other ? -UNBOUNDED : one + other;
}

void clocks_clear(Clocks *clocks)
{
    g_free(clocks->offsets);
    table_clear(&clocks->by_nodes);
    *clocks = (Clocks){ 0 };
}

static void narrow(ClockSide *side, const ClockSide *news)
{
    side->first = MIN(side->first, news->first);
    side->last = MAX(side->last, news->last);
    if (news->most_ahead < side->most_ahead) {
        side->most_ahead = news->most_ahead;
        side->witness = news->witness;
    }
}

void clocks_add(Clocks *clocks, const ClockOffset *offset)
{
    int order = strcmp(offset->base.node, offset->other.node);
    if (order == 0)
        return;
    ClockOffset news = order < 0 ? *offset : offset_reversed(offset);
    uint64_t key = key_of_nodes(news.base.node, news.other.node);
    uint32_t number = table_get(&clocks->by_nodes, key);
    if (!number) {
        /* The array is full whenever the count is a power of two. */
        if ((clocks->count & (clocks->count - 1)) == 0)
            clocks->offsets = g_renew(ClockOffset, clocks->offsets, MAX(2 * clocks->count, 1));
        clocks->offsets[clocks->count++] = news;
        table_set(&clocks->by_nodes, key, clocks->count);
    } else if (clocks->offsets[number - 1].clock == news.clock) {
        ClockOffset *known = &clocks->offsets[number - 1];
        narrow(&known->base, &news.base);
        narrow(&known->other, &news.other);
        known->messages += news.messages;
    }
}

void clocks_note(Clocks *clocks, TraceClock clock, ClockReading send, ClockReading receive)
{
    ClockOffset offset = {
        .base = { send.node, send.ns, send.ns, UNBOUNDED, NO_EVENT },
        .other = { receive.node, receive.ns, receive.ns, receive.ns - send.ns, receive.event },
        .clock = clock,
        .messages = 1,
    };
    /* CPU time stands still while a scheduler sleeps, so no offset holds for it. */
    if (clock == CLOCK_WALL || clock == CLOCK_SINCE_START)
        clocks_add(clocks, &offset);
}

ClockOffset clocks_between(const Clocks *clocks, const char *base, const char *other)
{
    uint32_t number = table_get(&clocks->by_nodes, key_of_nodes(base, other));
    if (!number)
        return (ClockOffset){ .base = { .node = base, .most_ahead = UNBOUNDED },
                              .other = { .node = other, .most_ahead = UNBOUNDED } };
    const ClockOffset *known = &clocks->offsets[number - 1];
    return strcmp(known->base.node, base) == 0 ? *known : offset_reversed(known);
}
