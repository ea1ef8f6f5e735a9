/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/streams.h"

#include "analysis/storage/table.h"

struct StreamTracker {
    const Basics *basics;
    const MessageTracker *messages;
    Table by_processes; /* the number plus one, since a table cannot hold 0 */
};

StreamTracker *streams_new(const Basics *basics, const MessageTracker *messages)
{
    StreamTracker *tracker = g_new(StreamTracker, 1);
    *tracker = (StreamTracker){ .basics = basics, .messages = messages };
    return tracker;
}

void streams_free(StreamTracker *tracker)
{
    table_clear(&tracker->by_processes);
    g_free(tracker);
}

void streams_track(StreamTracker *tracker, const Event *event)
{
    NamingId other_party = messages_other_party(tracker->messages, event->id);
    if (!other_party)
        return;
    uint64_t key =
        key_of_unordered_pair(event->process, process_named(tracker->basics, other_party));
    if (!table_get(&tracker->by_processes, key))
        table_set(&tracker->by_processes, key, streams_count(tracker) + 1);
}

int64_t streams_between(const StreamTracker *tracker, ProcessId one, ProcessId other)
{
    uint32_t stored = table_get(&tracker->by_processes, key_of_unordered_pair(one, other));
    return stored ? (int64_t)stored - 1 : NO_STREAM;
}

uint32_t streams_count(const StreamTracker *tracker)
{
    return (uint32_t)tracker->by_processes.used;
}
