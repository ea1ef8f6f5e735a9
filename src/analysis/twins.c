/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/twins.h"

#include "analysis/rows.h"

/* Twins are microseconds apart, but a busy node can put many events between them. */
#define MOST_EVENTS_BETWEEN 20000

typedef struct {
    bool has_twin;
    int32_t distance; /* in nanoseconds, from this event to its twin */
} Pointer;

struct TwinTracker {
    const EventLog *log;
    const Namings *namings;
    const MessageTracker *messages;
    Rows pointers;
};

ROW_ACCESSORS(TwinTracker, pointers, EventId, Pointer, pointer_of, edit_pointer);

TwinTracker *twins_new(const EventLog *log, const Namings *namings, const MessageTracker *messages)
{
    TwinTracker *tracker = g_new(TwinTracker, 1);
    *tracker = (TwinTracker){ .log = log, .namings = namings, .messages = messages };
    return tracker;
}

void twins_free(TwinTracker *tracker)
{
    rows_clear(&tracker->pointers);
    g_free(tracker);
}

void twins_track(TwinTracker *tracker, const Event *event)
{
    if (event->seen->twin.known)
        *edit_pointer(tracker, event->id) =
            (Pointer){ true, (int32_t)CLAMP(event->seen->twin.ns, INT32_MIN, INT32_MAX) };
}

static bool is_twin(const TwinTracker *tracker, EventId event, EventId candidate)
{
    const LoggedEvent *own = event_log_at(tracker->log, event);
    const LoggedEvent *other = event_log_at(tracker->log, candidate);
    return other->ns - own->ns == pointer_of(tracker, event)->distance &&
           messages_is_full_send(tracker->messages, candidate) &&
           namings_process(tracker->namings, other->who) ==
               namings_process(tracker->namings, own->who);
}

/* The twin may come before or after, and is nearly always close by. */
static EventId twin_of(const TwinTracker *tracker, EventId event)
{
    for (uint32_t steps = 1; steps < MOST_EVENTS_BETWEEN; steps++) {
        if (steps < event && is_twin(tracker, event, event - steps))
            return event - steps;
        if (event + steps <= event_log_latest(tracker->log) &&
            is_twin(tracker, event, event + steps))
            return event + steps;
    }
    return NO_EVENT;
}

void twins_find(const TwinTracker *tracker, EventId event, TwinFindings *found)
{
    found->content_in = pointer_of(tracker, event)->has_twin
                            ? event_log_frame(tracker->log, twin_of(tracker, event))
                            : NO_FRAME;
}
