/* Queues of events that wait for a partner, one queue for each key. An event may be in only one
 * queue of a set. A queue that is empty takes no memory.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/ids.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

/* Each queue is a ring, in which the oldest event follows the newest. A zeroed Queues is empty. */
typedef struct {
    Table newest;
    Rows next; /* by EventId */
} Queues;

void queues_clear(Queues *queues);

/* Where a walk through one queue stands. It is valid until that queue is changed by other means. */
typedef struct {
    Queues *queues;
    uint64_t key;
    EventId at; /* NO_EVENT past the end */
    EventId before;
    EventId newest; /* NO_EVENT if the queue is empty */
} QueueWalk;

/* Starts at the oldest event. */
QueueWalk queue_walk(Queues *queues, uint64_t key);
void queue_advance(QueueWalk *walk);

/* Takes out and returns the event that the walk is at. The walk moves on to the next. */
EventId queue_take(QueueWalk *walk);

/* Returns the event that was the newest until now. */
EventId queue_push(Queues *queues, uint64_t key, EventId event);

/* Forgets all events that wait under this key. */
void queue_abandon(Queues *queues, uint64_t key);

static inline EventId queue_newest(const Queues *queues, uint64_t key)
{
    return table_get(&queues->newest, key);
}
