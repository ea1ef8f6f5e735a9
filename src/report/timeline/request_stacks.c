/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline/request_stacks.h"

#include "analysis/storage/rows.h"

typedef struct {
    bool is_included;
    CallId parent;
    int64_t waited;    /* for replies, while it was on top of its stack */
    int64_t delegated; /* the time of the calls in other processes that stand directly on it */
} Placement;

typedef struct {
    int64_t latest_ns; /* of its latest event that shows progress */
} Progress;

typedef struct {
    const Analysis *analysis;
    const CauseTracker *causes;
    Rows placements;
    Rows hosts; /* for each step: the call that it was made in, or else that of the step above it */
    Rows progress;
} Plan;

ROW_ACCESSORS(Plan, placements, CallId, Placement, placement_of, edit_placement);
ROW_ACCESSORS(Plan, hosts, FrameNumber, CallId, host_of, edit_host);
ROW_ACCESSORS(Plan, progress, ProcessId, Progress, progress_of, edit_progress);

static int64_t add_times(int64_t sum, int64_t more)
{
    return sum + CLAMP(more, 0, INT64_MAX - sum);
}

static void place(Plan *plan, CallId id, CallId host)
{
    CallFacts call = calls_describe(analysis_calls(plan->analysis), id);
    bool has_own_parent = placement_of(plan, call.parent)->is_included;
    *edit_placement(plan, id) = (Placement){ true, .parent = has_own_parent ? call.parent : host };
    if (!has_own_parent && host)
        edit_placement(plan, host)->delegated =
            add_times(placement_of(plan, host)->delegated, call.duration);
}

static void follow(Plan *plan, FrameNumber frame, const Findings *found)
{
    CauseFindings cause = causes_find(plan->causes, frame);
    CallId host = *host_of(plan, cause.above), open = found->call.open;
    if (found->call.started)
        place(plan, found->call.started, host);
    bool is_in_call = placement_of(plan, open)->is_included;
    if (cause.step == frame)
        *edit_host(plan, frame) = is_in_call ? open : host;
    if (is_in_call && found->action == ACTION_RECEIVE && found->request.part == PART_REPLY)
        edit_placement(plan, open)->waited =
            add_times(placement_of(plan, open)->waited,
                      found->ns - progress_of(plan, found->who.process)->latest_ns);
}

/* Neither mail that a process did not wait for nor a tool's look at it shows that it is running. */
static bool shows_progress(const Findings *found)
{
    if (trace_action_is_look(found->action))
        return false;
    return found->to.process != found->who.process || found->request.part == PART_REPLY ||
           found->message.is_timeout;
}

static StackPlace place_of(void *plan, CallId id, const CallFacts *call)
{
    const Placement *placement = placement_of(plan, id);
    int64_t counted_above = MIN(placement->waited, placement->delegated);
    return (StackPlace){ placement->is_included, placement->parent,
                         MAX(call->time_on_top - counted_above, 0) };
}

bool report_request_stacks(const Analysis *analysis, Consequences *consequences, StackVisit *visit,
                           void *data)
{
    Plan plan = { analysis, .causes = analysis_causes(analysis, true) };
    calls_settle(analysis_calls(analysis));
    for (FrameNumber frame = 1; frame <= analysis_last_frame(analysis); frame++) {
        Findings found;
        if (!analysis_find(analysis, frame, true, &found))
            continue;
        if (consequences_has(consequences, frame))
            follow(&plan, frame, &found);
        if (shows_progress(&found))
            edit_progress(&plan, found.who.process)->latest_ns = found.ns;
    }
    bool has_returns = report_placed_stacks(analysis_calls(analysis), place_of, &plan, visit, data);
    rows_clear(&plan.placements);
    rows_clear(&plan.hosts);
    rows_clear(&plan.progress);
    return has_returns;
}
