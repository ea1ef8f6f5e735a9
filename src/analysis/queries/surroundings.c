/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/queries/surroundings.h"

#include "analysis/queries/consequences.h"
#include "analysis/queries/open_requests.h"
#include "analysis/storage/rows.h"

/* A chain of causes can lead back to the start of the file, and the nearest say the most. */
#define MOST_CAUSES 8

/* Each problem that is taken in can bring further ones. Few traces need more rounds than this. */
#define MOST_ROUNDS 8

struct Surroundings {
    const Analysis *analysis;
    OccasionOf *occasion_of;
    FrameNumber first, last; /* of the story */
    bool has_grown;          /* in the current round */
    Rows parties;
    Rows occasions; /* the problems of the story, by the frames that stand for them */
};

ROW_ACCESSORS(Surroundings, parties, ProcessId, bool, is_party, edit_party);
ROW_ACCESSORS(Surroundings, occasions, FrameNumber, bool, is_occasion, edit_occasion);

static void include(Surroundings *surroundings, bool *is_included)
{
    surroundings->has_grown |= !*is_included;
    *is_included = true;
}

static void add_party(Surroundings *surroundings, ProcessId process)
{
    if (process)
        include(surroundings, edit_party(surroundings, process));
}

static void add_occasion(Surroundings *surroundings, FrameNumber known_by)
{
    if (known_by)
        include(surroundings, edit_occasion(surroundings, known_by));
}

static void reach(Surroundings *surroundings, FrameNumber frame)
{
    if (!frame)
        return;
    surroundings->has_grown |= frame < surroundings->first || frame > surroundings->last;
    surroundings->first = MIN(surroundings->first, frame);
    surroundings->last = MAX(surroundings->last, frame);
}

static void add_frame(Surroundings *surroundings, FrameNumber frame)
{
    Findings found;
    if (!analysis_find(surroundings->analysis, frame, true, &found))
        return;
    reach(surroundings, frame);
    reach(surroundings, found.request.reply_in);
    reach(surroundings, found.request.timeout_in);
    reach(surroundings, found.early_wait.went_on_in);
    reach(surroundings, found.early_wait.server_seen_in);
    /* A request that is never answered lasts to the end, and so does what is stuck or grows. */
    EventId event = analysis_event_of(surroundings->analysis, frame);
    if (open_request_wait(surroundings->analysis, frame, &found) != NO_DURATION ||
        found.early_wait.lasts || found.action == ACTION_SHOW_STILL ||
        holdups_of_event(analysis_holdups(surroundings->analysis), event) ||
        growth_of_event(analysis_growth(surroundings->analysis), event) ||
        (found.deadlock.closed_in && found.request.outcome == OUTCOME_PENDING))
        reach(surroundings, analysis_last_frame(surroundings->analysis));
    add_party(surroundings, found.from.process);
    add_party(surroundings, found.to.process);
    add_occasion(surroundings, surroundings->occasion_of(surroundings->analysis, frame));
    /* Only a supervisor's receives show that it restarted a child, or gave up. */
    if (found.incident.first_in)
        add_party(surroundings,
                  roles_supervisor(analysis_roles(surroundings->analysis), found.who.process));
}

/* A request is slow for what its server was doing before, or was waiting for. */
static void add_step(Surroundings *surroundings, const CauseTracker *causes, FrameNumber frame)
{
    TimeSplit split = causes_split_time(causes, frame, NO_DURATION);
    add_frame(surroundings, frame);
    add_frame(surroundings, split.behind);
    add_frame(surroundings, split.released_by);
}

static void add_with_causes(Surroundings *surroundings, const CauseTracker *causes,
                            FrameNumber frame)
{
    for (int steps = 0; frame && steps <= MOST_CAUSES; steps++, frame = causes_above(causes, frame))
        add_step(surroundings, causes, frame);
}

/* Half of a problem would be explained wrongly, as a victim without its culprit is taken for one.
 * So whatever problem the kept frames touch is taken in whole. */
static void complete_problems(Surroundings *surroundings, const CauseTracker *causes)
{
    for (FrameNumber frame = 1; frame <= analysis_last_frame(surroundings->analysis); frame++) {
        Findings found;
        if (!analysis_find(surroundings->analysis, frame, true, &found))
            continue;
        const RequestFindings *request = &found.request;
        FrameNumber occasion = surroundings->occasion_of(surroundings->analysis, frame);
        bool is_kept = *is_party(surroundings, found.who.process) && frame >= surroundings->first &&
                       frame <= surroundings->last;
        /* Any record of a request ties it to the story, and not only its first. */
        bool shows_problem = occasion || request->part == PART_WORKER_STOPPED ||
                             surroundings->occasion_of(surroundings->analysis, request->request_in);
        if ((is_kept && shows_problem) || *is_occasion(surroundings, occasion)) {
            add_with_causes(surroundings, causes, frame);
            add_frame(surroundings, request->request_in);
            add_frame(surroundings, request->server_exit_in);
        }
    }
}

Surroundings *surroundings_new(const Analysis *analysis, FrameNumber frame, OccasionOf *occasion_of)
{
    const CauseTracker *causes = analysis_causes(analysis, true);
    g_autoptr(Consequences) consequences = consequences_new(analysis, frame);
    Surroundings *surroundings = g_new(Surroundings, 1);
    *surroundings = (Surroundings){ analysis, occasion_of, frame, .last = frame };

    add_with_causes(surroundings, causes, frame);
    for (FrameNumber each = 1; each <= analysis_last_frame(analysis); each++) {
        if (consequences_has(consequences, each))
            add_step(surroundings, causes, each);
    }
    for (int round = 0; round < MOST_ROUNDS && surroundings->has_grown; round++) {
        surroundings->has_grown = false;
        complete_problems(surroundings, causes);
    }
    return surroundings;
}

void surroundings_free(Surroundings *surroundings)
{
    rows_clear(&surroundings->parties);
    rows_clear(&surroundings->occasions);
    g_free(surroundings);
}

static bool tells_who_it_is(const Findings *found)
{
    return trace_action_is_listing(found->action) || found->action == ACTION_REGISTER ||
           found->action == ACTION_UNREGISTER || found->action == ACTION_DESCRIBE_SOCKET ||
           (found->action == ACTION_SPAWN && found->to.process == found->who.process);
}

/* Without their link, processes that died together would each seem to have crashed alone. */
static bool ties_parties(const Surroundings *surroundings, const Findings *found)
{
    return (found->action == ACTION_LINK || found->action == ACTION_UNLINK) &&
           *is_party(surroundings, found->from.process) &&
           *is_party(surroundings, found->to.process);
}

bool surroundings_have(const Surroundings *surroundings, FrameNumber frame)
{
    Findings found;
    /* A later record of the recording's end would make every request that is cut off seem open. */
    if (!analysis_find(surroundings->analysis, frame, true, &found))
        return frame <= surroundings->last;
    if (!*is_party(surroundings, found.who.process))
        return false;
    /* Without the event that ends it, a wait would seem to last. */
    FrameNumber end = found.early_wait.went_on_in;
    if (end && (end < surroundings->first || end > surroundings->last))
        return false;
    /* The recorder describes a newcomer some time after its first event. */
    if (frame > surroundings->last)
        return found.action == ACTION_DESCRIBE;
    return frame >= surroundings->first || tells_who_it_is(&found) ||
           ties_parties(surroundings, &found);
}

bool surroundings_reach_end(const Surroundings *surroundings)
{
    return surroundings->last == analysis_last_frame(surroundings->analysis);
}
