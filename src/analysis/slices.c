/* Pairs the start and end of garbage collections and of turns on a scheduler.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"

void slices_track(Step *step)
{
    Process *process = step_process(step);
    TraceEventKind kind = step->parsed->kind;
    bool collection = kind == EVENT_GC_START || kind == EVENT_GC_END;
    bool starts = kind == EVENT_GC_START || kind == EVENT_IN;
    Id *start = collection ? &process->collection : &process->scheduled_in;
    if (collection)
        process->collecting = starts;
    else
        process->descheduled = !starts;

    if (!starts && *start && *start >= step->analysis->last_gap) {
        step->event->partner = *start;
        event_at(step->analysis, *start)->partner = step->id;
    }
    *start = starts ? step->id : 0;
}
