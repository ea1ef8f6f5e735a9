/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/horizons.h"

#include "analysis/storage/rows.h"
#include "etf/hash.h"

typedef struct {
    TraceTime time;

    /* The start of its latest recording. What came before was not watched throughout. */
    EventId since;
} Horizon;

struct HorizonTracker {
    const Basics *basics;
    Rows horizons;
};

ROW_ACCESSORS(HorizonTracker, horizons, SystemId, Horizon, horizon_of, edit_horizon);

HorizonTracker *horizons_new(const Basics *basics)
{
    HorizonTracker *tracker = g_new(HorizonTracker, 1);
    *tracker = (HorizonTracker){ .basics = basics };
    return tracker;
}

void horizons_free(HorizonTracker *tracker)
{
    rows_clear(&tracker->horizons);
    g_free(tracker);
}

static void extend(HorizonTracker *tracker, SystemId system, TraceTime time)
{
    TraceTime *horizon = &edit_horizon(tracker, system)->time;
    if (time.clock != horizon->clock || time.ns > horizon->ns)
        *horizon = time;
}

void horizons_track(HorizonTracker *tracker, const Event *event)
{
    /* The recorder may look at a process after tracing has stopped, and CPU time stands still in a
     * wait. */
    TraceClock clock = event->seen->clock;
    if (event->seen->from_tracer && !trace_action_is_look(event->seen->action) &&
        clock != CLOCK_NONE && clock != CLOCK_CPU)
        extend(tracker, namings_system(tracker->basics->namings, event->who),
               (TraceTime){ clock, event->ns });
}

void horizons_track_recorder(HorizonTracker *tracker, EventId id, int64_t ns,
                             const TraceEvent *record)
{
    if (record->kind != EVENT_RECORDING && record->kind != EVENT_STOPPED)
        return;
    NodeId node =
        nodes_latest_named(tracker->basics->nodes, etf_hash_atom(trace_event_node(record)));
    SystemId system = nodes_system(tracker->basics->nodes, node);
    if (system && record->kind == EVENT_RECORDING) {
        edit_horizon(tracker, system)->since = id;
        if (horizon_of(tracker, system)->time.clock != CLOCK_NONE)
            losses_note_pause(tracker->basics->losses, trace_event_node(record));
    } else if (system && record->time.clock == CLOCK_WALL) {
        extend(tracker, system, (TraceTime){ CLOCK_WALL, ns });
    }
}

EventId horizons_recording_start(const HorizonTracker *tracker, NamingId party)
{
    return horizon_of(tracker, namings_system(tracker->basics->namings, party))->since;
}

int64_t horizons_time_after(const HorizonTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    const Horizon *horizon =
        horizon_of(tracker, namings_system(tracker->basics->namings, logged->who));
    bool is_known = event > horizon->since && logged->clock != CLOCK_NONE &&
                    logged->clock == horizon->time.clock && horizon->time.ns >= logged->ns;
    return is_known ? horizon->time.ns - logged->ns : NO_DURATION;
}
