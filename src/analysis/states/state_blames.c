/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/state_rows.h"

void state_blames_forget(StateTracker *tracker)
{
    tracker->settled = NO_VERSION;
    rows_clear(&tracker->blames);
    table_clear(&tracker->first_blamed);
    table_clear(&tracker->last_blamed);
}

/* What a server does on its start has its spawn for a cause, which is no message. */
static Blame find_blame(const StateTracker *tracker, EventId event)
{
    const EventLog *log = tracker->basics->log;
    const Run *run = callbacks_run(tracker->callbacks, event);
    CauseFindings cause = causes_find(tracker->causes, event_log_frame(log, event));
    TraceAction action = event_log_at(log, event_log_of_frame(log, cause.above))->action;
    if (run->lacks_message || !cause.is_own_work || action == ACTION_SPAWN)
        return (Blame){ .topic = run->topic };
    return (Blame){ cause.above, run->topic, .is_guess = cause.guesses != 0 };
}

static void blame(StateTracker *tracker, VersionId id)
{
    const StateVersion *version = version_at(tracker, id);
    if (!version->has_changed || version->origin != ORIGIN_CALLBACK)
        return;
    FrameNumber message = (*edit_blame(tracker, id) = find_blame(tracker, version->event)).message;
    if (!message)
        return;
    VersionId before = table_set(&tracker->last_blamed, key_of_pair(message, 0), id);
    if (before)
        edit_blame(tracker, before)->next = id;
    else
        table_set(&tracker->first_blamed, key_of_pair(message, 0), id);
}

void states_settle(StateTracker *tracker, bool complete)
{
    EventId reviewed = messages_last_reviewed(tracker->messages);
    if (complete && reviewed != tracker->reviewed) {
        state_blames_forget(tracker);
        tracker->reviewed = reviewed;
    }
    while (tracker->settled < states_count(tracker))
        blame(tracker, ++tracker->settled);
}

const Blame *states_blame(const StateTracker *tracker, VersionId id)
{
    return blame_at(tracker, id);
}

VersionId states_blamed_on(const StateTracker *tracker, FrameNumber message)
{
    return table_get(&tracker->first_blamed, key_of_pair(message, 0));
}
