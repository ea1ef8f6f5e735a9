/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/horizons.h"

#include "analysis/storage/rows.h"
#include "etf/hash.h"

struct HorizonTracker {
    const EventLog *log;
    const NodeTracker *nodes;
    const Namings *namings;
    Rows horizons;
};

ROW_ACCESSORS(HorizonTracker, horizons, SystemId, TraceTime, horizon_of, edit_horizon);

HorizonTracker *horizons_new(const EventLog *log, const NodeTracker *nodes, const Namings *namings)
{
    HorizonTracker *tracker = g_new(HorizonTracker, 1);
    *tracker = (HorizonTracker){ log, nodes, .namings = namings };
    return tracker;
}

void horizons_free(HorizonTracker *tracker)
{
    rows_clear(&tracker->horizons);
    g_free(tracker);
}

static void extend(HorizonTracker *tracker, SystemId system, TraceTime time)
{
    TraceTime *horizon = edit_horizon(tracker, system);
    if (time.clock != horizon->clock || time.ns > horizon->ns)
        *horizon = time;
}

void horizons_track(HorizonTracker *tracker, const Event *event)
{
    /* A snapshot may be taken after tracing has stopped, and CPU time stands still in a wait. */
    TraceClock clock = event->seen->clock;
    if (event->seen->from_tracer && clock != CLOCK_NONE && clock != CLOCK_CPU)
        extend(tracker, namings_system(tracker->namings, event->who),
               (TraceTime){ clock, event->ns });
}

void horizons_track_stop(HorizonTracker *tracker, EtfAtom node, int64_t ns)
{
    SystemId system =
        nodes_system(tracker->nodes, nodes_latest_named(tracker->nodes, etf_hash_atom(node)));
    if (system)
        extend(tracker, system, (TraceTime){ CLOCK_WALL, ns });
}

int64_t horizons_time_after(const HorizonTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->log, event);
    const TraceTime *horizon = horizon_of(tracker, namings_system(tracker->namings, logged->who));
    bool is_comparable = logged->clock != CLOCK_NONE && logged->clock == horizon->clock;
    return is_comparable && horizon->ns >= logged->ns ? horizon->ns - logged->ns : NO_DURATION;
}
