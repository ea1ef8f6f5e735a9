/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/slices.h"

#include "analysis/storage/rows.h"

/* The starts of a process's slices that have not ended. */
typedef struct {
    EventId collection;
    EventId turn;
} OpenSlices;

struct SliceTracker {
    const Basics *basics;
    Rows open;
    Rows other_ends;
};

ROW_ACCESSORS(SliceTracker, open, ProcessId, OpenSlices, open_slices, edit_open_slices);
ROW_ACCESSORS(SliceTracker, other_ends, EventId, EventId, other_end, edit_other_end);

SliceTracker *slices_new(const Basics *basics)
{
    SliceTracker *tracker = g_new(SliceTracker, 1);
    *tracker = (SliceTracker){ .basics = basics };
    return tracker;
}

void slices_free(SliceTracker *tracker)
{
    rows_clear(&tracker->open);
    rows_clear(&tracker->other_ends);
    g_free(tracker);
}

/* A gap may hold the end of this slice and the start of another. */
static void end_slice(SliceTracker *tracker, const Event *event, EventId *start)
{
    if (*start && !losses_since(tracker->basics->losses, *start, event->who)) {
        *edit_other_end(tracker, event->id) = *start;
        *edit_other_end(tracker, *start) = event->id;
    }
    *start = NO_EVENT;
}

void slices_track(SliceTracker *tracker, const Event *event)
{
    switch (event->seen->action) {
    case ACTION_START_COLLECTION:
        edit_open_slices(tracker, event->process)->collection = event->id;
        break;
    case ACTION_END_COLLECTION:
        end_slice(tracker, event, &edit_open_slices(tracker, event->process)->collection);
        break;
    case ACTION_SCHEDULE_IN:
        edit_open_slices(tracker, event->process)->turn = event->id;
        break;
    case ACTION_SCHEDULE_OUT:
        end_slice(tracker, event, &edit_open_slices(tracker, event->process)->turn);
        break;
    default:
        break;
    }
}

void slices_find(const SliceTracker *tracker, EventId event, SliceFindings *found)
{
    EventId other = *other_end(tracker, event);
    *found = (SliceFindings){ .duration = NO_DURATION };
    if (other > event) {
        found->end_in = event_log_frame(tracker->basics->log, other);
        found->duration = event_log_time_between(tracker->basics->log, event, other);
    } else if (other) {
        found->start_in = event_log_frame(tracker->basics->log, other);
        found->duration = event_log_time_between(tracker->basics->log, other, event);
    }
}
