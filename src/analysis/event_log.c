/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/event_log.h"

#include "analysis/storage/rows.h"

struct EventLog {
    Rows events;
    Rows event_of_frame;
};

ROW_ACCESSORS(EventLog, events, EventId, LoggedEvent, event_at, edit_event);
ROW_ACCESSORS(EventLog, event_of_frame, FrameNumber, EventId, event_of_frame, edit_event_of_frame);

EventLog *event_log_new(void)
{
    return g_new0(EventLog, 1);
}

void event_log_free(EventLog *log)
{
    rows_clear(&log->events);
    rows_clear(&log->event_of_frame);
    g_free(log);
}

EventId event_log_add(EventLog *log, FrameNumber frame)
{
    EventId *id = edit_event_of_frame(log, frame);
    if (*id)
        edit_event(log, *id)->frame = NO_FRAME;
    *id = rows_new_id(&log->events);
    edit_event(log, *id)->frame = frame;
    return *id;
}

void event_log_describe(EventLog *log, const Event *event)
{
    assert(event->id == event_log_latest(log) && event->who && event->ns >= 0);
    LoggedEvent *logged = edit_event(log, event->id);
    logged->ns = event->ns;
    logged->who = event->who;
    logged->other = event->other;
    logged->action = (uint8_t)event->seen->action;
    logged->clock = (uint8_t)event->seen->clock;
    logged->inbound = event->seen->inbound;
}

const LoggedEvent *event_log_at(const EventLog *log, EventId event)
{
    return event_at(log, event);
}

EventId event_log_of_frame(const EventLog *log, FrameNumber frame)
{
    return *event_of_frame(log, frame);
}

EventId event_log_latest(const EventLog *log)
{
    return log->events.last_id;
}

int64_t event_log_time_between(const EventLog *log, EventId start, EventId end)
{
    const LoggedEvent *first = event_at(log, start), *second = event_at(log, end);
    bool comparable =
        first->clock != CLOCK_NONE && first->clock == second->clock && second->ns >= first->ns;
    return comparable ? second->ns - first->ns : NO_DURATION;
}
