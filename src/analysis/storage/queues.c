/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/storage/queues.h"

ROW_ACCESSORS(Queues, next, EventId, EventId, next_of, edit_next);

void queues_clear(Queues *queues)
{
    table_clear(&queues->newest);
    rows_clear(&queues->next);
}

QueueWalk queue_walk(Queues *queues, uint64_t key)
{
    EventId newest = queue_newest(queues, key);
    return (QueueWalk){ queues, key, .at = *next_of(queues, newest), .before = newest,
                        .newest = newest };
}

void queue_advance(QueueWalk *walk)
{
    walk->before = walk->at;
    walk->at = walk->at == walk->newest ? NO_EVENT : *next_of(walk->queues, walk->at);
}

EventId queue_take(QueueWalk *walk)
{
    EventId taken = walk->at;
    assert(taken && *next_of(walk->queues, walk->before) == taken);
    walk->at = *edit_next(walk->queues, walk->before) = *next_of(walk->queues, taken);
    if (taken == walk->newest) {
        walk->at = NO_EVENT;
        walk->newest = walk->before == taken ? NO_EVENT : walk->before;
        table_set(&walk->queues->newest, walk->key, walk->newest);
    }
    return taken;
}

EventId queue_push(Queues *queues, uint64_t key, EventId event)
{
    assert(!*next_of(queues, event));
    EventId before = table_set(&queues->newest, key, event);
    *edit_next(queues, event) = before ? *next_of(queues, before) : event;
    if (before)
        *edit_next(queues, before) = event;
    return before;
}

void queue_abandon(Queues *queues, uint64_t key)
{
    table_set(&queues->newest, key, NO_EVENT);
}
