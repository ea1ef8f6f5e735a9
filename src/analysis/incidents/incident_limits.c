/* A supervisor that reaches its limit on restarts logs that, and exits with `shutdown`. Where the
 * log is not in the trace, such an exit means the same if a crash has left a vacancy open and
 * nobody has told the supervisor to stop.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/incidents/incident_state.h"
#include "etf/term.h"
#include "event/log.h"

/* No supervisor counts restarts for less than a second, and most do for five. */
#define SHORTEST_PERIOD_NS NS_PER_SECOND
#define USUAL_PERIOD_NS (5 * NS_PER_SECOND)

static bool is_evidence(const IncidentTracker *tracker, EventId report)
{
    return event_log_at(tracker->basics->log, report)->action == ACTION_LOG;
}

static void track_report(IncidentTracker *tracker, const Event *event, const TraceLog *log)
{
    EventId latest = supervision_of(tracker, event->process)->reported_child;
    /* Where our recorder notes the log events, their way to the handlers adds nothing. */
    if (!trace_log_is_error(log) ||
        (event->seen->action != ACTION_LOG && is_evidence(tracker, latest)))
        return;
    if (trace_log_mentions(log, "reached_max_restart_intensity"))
        edit_supervision(tracker, event->process)->has_reported_limit = true;
    else if (trace_log_mentions(log, "child_terminated"))
        edit_supervision(tracker, event->process)->reported_child = event->id;
}

static void count_with(IncidentTracker *tracker, ProcessId child, ProcessId earlier, bool is_guess)
{
    ProcessId one = incident_root(tracker, child), other = incident_root(tracker, earlier);
    ProcessId later = exit_of(tracker, one) > exit_of(tracker, other) ? one : other;
    if (one == other || !incidents_has(tracker, child) || !incidents_has(tracker, earlier))
        return;
    incident_tie(tracker, later, later == one ? other : one, TIE_SAME_LIMIT);
    if (is_guess)
        edit_fate(tracker, later)->guesses |= guess_bit(GUESS_RESTART_PERIOD);
}

/* The trace has neither the supervisor's intensity nor its period. But one that has restarted at
 * all has counted the restart before the last, and all within the shortest period. Beyond those,
 * restarts are taken to count within the usual period, and while they keep their pace. */
static void join_counted_restarts(IncidentTracker *tracker, ProcessId supervisor, ProcessId last)
{
    EventId later = exit_of(tracker, last);
    int64_t longest_pause = NO_DURATION;
    for (ProcessId child = supervision_of(tracker, supervisor)->latest_restart; child;
         child = fate_of(tracker, child)->earlier_restart) {
        EventId exit = exit_of(tracker, child);
        if (!exit || exit >= later || fate_of(tracker, child)->tie == TIE_STOPPED)
            continue;
        int64_t age = event_log_time_between(tracker->basics->log, exit, exit_of(tracker, last));
        int64_t pause = event_log_time_between(tracker->basics->log, exit, later);
        bool is_certain =
            later == exit_of(tracker, last) || (age != NO_DURATION && age < SHORTEST_PERIOD_NS);
        if (!is_certain && age > USUAL_PERIOD_NS && pause / 2 > longest_pause)
            return;
        count_with(tracker, last, child, !is_certain);
        longest_pause = MAX(longest_pause, pause);
        later = exit;
    }
}

/* A supervisor that reports its child's end would report its limit too. If it does not, it stops
 * because that child was a significant one. */
static bool reports_only_child(const IncidentTracker *tracker, const Event *exit)
{
    const Supervision *supervision = supervision_of(tracker, exit->process);
    return !supervision->has_reported_limit &&
           supervision->reported_child > reaction_of(tracker, exit->process)->since;
}

/* A permanent child that keeps ending normally wears its supervisor out too. */
static bool ends_amid_trouble(const IncidentTracker *tracker, const Event *exit)
{
    const Reaction *reaction = reaction_of(tracker, exit->process);
    const Supervision *supervision = supervision_of(tracker, exit->process);
    /* Our recorder sees every report, but a handler that is overloaded is not sent all. */
    bool reports_no_limit =
        reports_only_child(tracker, exit) && is_evidence(tracker, supervision->reported_child) &&
        !losses_since(tracker->basics->losses, supervision->reported_child, exit->who);
    return !supervision->was_told_to_stop && !reaction->is_being_stopped &&
           !reaction->unknown_signaller && !reports_no_limit &&
           (has_crashed(tracker, reaction->trouble) ||
            fate_of(tracker, reaction->trouble)->replaces);
}

static void track_shutdown(IncidentTracker *tracker, const Event *exit)
{
    const Supervision *supervision = supervision_of(tracker, exit->process);
    const Reaction *reaction = reaction_of(tracker, exit->process);
    if (!supervision->has_reported_limit && !ends_amid_trouble(tracker, exit))
        return;
    ProcessId child = reaction->trouble && !reaction->is_being_stopped
                          ? reaction->trouble
                          : supervision->latest_vacancy;
    bool is_known =
        supervision->has_reported_limit || roles_is_supervisor(tracker->roles, exit->process);
    Fate *fate = edit_fate(tracker, exit->process);
    fate->gave_up = is_known || !initial_calls_code_of(tracker->initial_calls, exit->process);
    if (fate->gave_up)
        fate->own_guesses =
            (is_known ? 0 : guess_bit(GUESS_SUPERVISOR)) |
            (reports_only_child(tracker, exit) ? guess_bit(GUESS_NO_LIMIT_REPORT) : 0);
    if (!has_crashed(tracker, child))
        return;
    if (fate->gave_up)
        join_counted_restarts(tracker, exit->process, child);
    incident_tie(tracker, exit->process, child, fate->gave_up ? TIE_GAVE_UP : TIE_LINK);
    if (!fate->gave_up)
        fate->guesses |= guess_bit(GUESS_STOPPED_AFTER);
}

void incident_limits_track(IncidentTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    TraceLog log;
    if (seen->action == ACTION_EXIT && etf_is_atom(seen->reason, "shutdown")) {
        track_shutdown(tracker, event);
    } else if (seen->action == ACTION_LOG) {
        log = trace_log_of_evidence(seen->logged.level, seen->logged.message);
        track_report(tracker, event, &log);
    } else if (seen->action == ACTION_SEND && seen->content.parts &&
               supervision_of(tracker, event->process)->latest_vacancy &&
               trace_log_of_message(&log, seen->content.parts)) {
        track_report(tracker, event, &log);
    }
}
