/* Queues of events that wait for a partner: circular lists through Event.next,
 * of which a table holds the newest event.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/state.h"

typedef struct {
    uint64_t key;
    unsigned link; /* which of an event's two it uses */
    bool lasting;  /* most of its kind never empty, and would push the busy ones out of the cache */
} Queue;

static inline Id queue_newest(const Analysis *analysis, Queue queue)
{
    return table_get(&analysis->queues[queue.lasting], queue.key);
}

/* After the newest comes the oldest. */
static inline Id queue_after(const Analysis *analysis, Queue queue, Id id)
{
    return event_at(analysis, id)->next[queue.link];
}

/* Returns the event that was the newest. */
static inline Id queue_push(Analysis *analysis, Queue queue, Id id)
{
    Id last = table_set(&analysis->queues[queue.lasting], queue.key, id);
    event_at(analysis, id)->next[queue.link] = last ? queue_after(analysis, queue, last) : id;
    if (last)
        event_at(analysis, last)->next[queue.link] = id;
    return last;
}

/* Takes out and returns the event that follows `before`. `last` is the newest. */
static inline Id queue_remove_after(Analysis *analysis, Queue queue, Id last, Id before)
{
    Id id = queue_after(analysis, queue, before);
    event_at(analysis, before)->next[queue.link] = queue_after(analysis, queue, id);
    if (id == last)
        table_set(&analysis->queues[queue.lasting], queue.key, before == id ? 0 : before);
    return id;
}
