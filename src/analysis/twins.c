/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/twins.h"

#include "analysis/storage/queues.h"

struct TwinTracker {
    const Basics *basics;
    const MessageTracker *messages;
    Rows twins;

    /* Both are by sender and time, and stay empty until the first joined probe. */
    Table latest_sends;
    Queues probes; /* those that a later send may yet fit */
    EventId listed_until;
};

ROW_ACCESSORS(TwinTracker, twins, EventId, EventId, twin_of, edit_twin);

TwinTracker *twins_new(const Basics *basics, const MessageTracker *messages)
{
    TwinTracker *tracker = g_new(TwinTracker, 1);
    *tracker = (TwinTracker){ .basics = basics, .messages = messages };
    return tracker;
}

void twins_free(TwinTracker *tracker)
{
    rows_clear(&tracker->twins);
    table_clear(&tracker->latest_sends);
    queues_clear(&tracker->probes);
    g_free(tracker);
}

static uint64_t key_of(const TwinTracker *tracker, EventId event, int64_t distance)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    return etf_mix((uint64_t)logged->ns + (uint64_t)distance,
                   process_named(tracker->basics, logged->who));
}

/* The twin may come before or after. Of two sends with the same time, it is the nearer one. */
static void list_send(TwinTracker *tracker, EventId send)
{
    uint64_t key = key_of(tracker, send, 0);
    table_set(&tracker->latest_sends, key, send);
    for (QueueWalk walk = queue_walk(&tracker->probes, key); walk.at;) {
        EventId probe = queue_take(&walk), earlier = *twin_of(tracker, probe);
        if (!earlier || send - probe < probe - earlier)
            *edit_twin(tracker, probe) = send;
    }
}

void twins_track(TwinTracker *tracker, const Event *event)
{
    if (!tracker->listed_until && !event->seen->twin.known)
        return;
    while (tracker->listed_until < event->id) {
        if (messages_is_full_send(tracker->messages, ++tracker->listed_until))
            list_send(tracker, tracker->listed_until);
    }
    if (event->seen->twin.known) {
        uint64_t key = key_of(tracker, event->id, event->seen->twin.ns);
        *edit_twin(tracker, event->id) = table_get(&tracker->latest_sends, key);
        queue_push(&tracker->probes, key, event->id);
    }
}

void twins_find(const TwinTracker *tracker, EventId event, TwinFindings *found)
{
    found->content_in = event_log_frame(tracker->basics->log, *twin_of(tracker, event));
}
