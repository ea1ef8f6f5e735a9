/* The event that the trackers are given, and the little that is remembered of every event:
 * its frame, its time and its parties. Payloads are never kept.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/ids.h"
#include "event/observation.h"

/* Durations are nanoseconds, or this where one is not known. */
#define NO_DURATION (-1)

/* The event that is being tracked. It is valid only during that. */
typedef struct {
    EventId id;
    int64_t ns;
    const TraceObservation *seen;
    ProcessId process; /* the one that was observed */
    NamingId who;      /* that process, as it is known at this moment */
    NamingId other;    /* the other party, if the record has it as a pid or port */
} Event;

/* There is one for each frame, so it is packed. */
typedef struct {
    int64_t ns;
    FrameNumber frame; /* NO_FRAME if a read filter has withdrawn it */
    NamingId who;      /* NO_NAMING, with all below it, if the frame is about no process */
    NamingId other;
    uint8_t action; /* a TraceAction */
    uint8_t clock;  /* a TraceClock */
    bool inbound;
} LoggedEvent;

typedef struct EventLog EventLog;

EventLog *event_log_new(void);
void event_log_free(EventLog *log);

/* Gives a frame its id. If that frame number was added before, the earlier frame is withdrawn:
 * a read filter has dropped it, and Wireshark has given its number to the next. */
EventId event_log_add(EventLog *log, FrameNumber frame);

/* Remembers the event, once its parties are known. */
void event_log_describe(EventLog *log, const Event *event);

/* All zero for NO_EVENT. */
const LoggedEvent *event_log_at(const EventLog *log, EventId event);

EventId event_log_of_frame(const EventLog *log, FrameNumber frame);
EventId event_log_latest(const EventLog *log);

static inline FrameNumber event_log_frame(const EventLog *log, EventId event)
{
    return event_log_at(log, event)->frame;
}

/* NO_DURATION unless one kind of clock stamped both, and `end` is not stamped before `start`. */
int64_t event_log_time_between(const EventLog *log, EventId start, EventId end);

/* The one that comes first in the file. If one is NO_EVENT, the other. */
static inline EventId earlier_event(EventId one, EventId other)
{
    return !other || (one && one < other) ? one : other;
}
