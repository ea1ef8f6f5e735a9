/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/survey.h"

#include "analysis/queries/open_requests.h"
#include "report/wording.h"

/* A request that has been open for less when the trace ends is just under way. */
#define NOTABLE_OPEN_WAIT_NS 100000000

Group *groups_add(Groups *groups, uint64_t key, FrameNumber frame)
{
    if (!groups->groups)
        groups->groups = g_array_new(false, false, sizeof(Group));
    uint32_t number = table_get(&groups->by_key, key);
    if (!number) {
        g_array_append_val(groups->groups, ((Group){ frame, frame, .worst = NO_DURATION }));
        table_set(&groups->by_key, key, number = groups->groups->len);
    }
    Group *group = groups_at(groups, number - 1);
    group->count++;
    return group;
}

void groups_clear(Groups *groups)
{
    g_clear_pointer(&groups->groups, g_array_unref);
    table_clear(&groups->by_key);
}

uint64_t survey_likeness(const Analysis *analysis, ProcessId process)
{
    const Role *kind = roles_kind(analysis_roles(analysis), process);
    return etf_mix((uintptr_t)kind, kind ? 0 : process);
}

static uint64_t key_of_request(const Analysis *analysis, const RequestFindings *request)
{
    bool is_known_by_text = !request->server_process || request->is_rpc;
    return etf_mix(is_known_by_text ? (uintptr_t)request->server
                                    : survey_likeness(analysis, request->server_process),
                   (uintptr_t)request->tag);
}

typedef enum {
    AN_EXIT,
    AN_UNANSWERED_REQUEST,
    A_MEMBER_OF_CYCLE,
    A_STUCK_REQUEST,
} Part;

static void add_part(Survey *survey, FrameNumber owner, Part part, uint64_t likeness,
                     FrameNumber frame)
{
    groups_add(&survey->parts, etf_mix(key_of_pair(owner, part), likeness), frame)->owner = owner;
}

/* An incident that began with a timeout in a deadlock is told as part of that. */
static FrameNumber owner_of_incident(const Analysis *analysis, FrameNumber first_exit)
{
    Findings first;
    analysis_find(analysis, first_exit, true, &first);
    return first.deadlock.closed_in ? first.deadlock.closed_in : first_exit;
}

static void see_exit(Survey *survey, const Analysis *analysis, FrameNumber frame,
                     const Findings *found)
{
    const IncidentFindings *incident = &found->incident;
    FrameNumber owner = owner_of_incident(analysis, incident->first_in);
    uint64_t likeness = key_of_pair(found->deadlock.closed_in ? TIE_DEADLOCK : incident->tie,
                                    incident->tie == TIE_RESTART ? incident->signature : 0);
    add_part(survey, owner, AN_EXIT,
             incident->gave_up ? etf_mix(likeness, survey_likeness(analysis, found->who.process))
                               : likeness,
             frame);
}

static void see_failure(Survey *survey, const Analysis *analysis, FrameNumber frame,
                        const Findings *found)
{
    const RequestFindings *request = &found->request;
    Findings death;
    analysis_find(analysis, request->server_exit_in, true, &death);
    if (death.incident.first_in) {
        add_part(survey, owner_of_incident(analysis, death.incident.first_in),
                 AN_UNANSWERED_REQUEST, 0, frame);
        return;
    }
    groups_add(&survey->failures, etf_mix(key_of_request(analysis, request), request->outcome),
               frame);
    table_set(&survey->latest_failures, key_of_pair(found->from.process, 0), frame);
}

static void add_timed(Groups *groups, uint64_t key, FrameNumber frame, int64_t time)
{
    Group *group = groups_add(groups, key, frame);
    if (time > group->worst) {
        group->worst = time;
        group->example = frame;
    }
}

static void see_request(Survey *survey, const Analysis *analysis, FrameNumber frame,
                        const Findings *found)
{
    const RequestFindings *request = &found->request;
    survey->requests++;
    if (found->deadlock.closed_in)
        return;
    if (outcome_is_failure(request->outcome)) {
        see_failure(survey, analysis, frame, found);
    } else if (request->reply_time != NO_DURATION) {
        add_timed(&survey->replies, key_of_request(analysis, request), frame, request->reply_time);
    } else if (request->outcome == OUTCOME_PENDING || request->outcome == OUTCOME_UNKNOWN) {
        int64_t wait = open_request_wait(analysis, frame, found);
        survey->open_requests++;
        if (wait >= NOTABLE_OPEN_WAIT_NS)
            add_timed(&survey->waiting, key_of_request(analysis, request), frame, wait);
    }
}

/* Calls are grouped by the kind of their server or, if that is not known, of their caller. How long
 * they have waited is not known either, so the largest group counts as the worst. */
static void see_early_wait(Survey *survey, const Analysis *analysis, FrameNumber frame,
                           const Findings *found)
{
    ProcessId server = found->to.process;
    uint64_t key =
        etf_mix(survey_likeness(analysis, server ? server : found->who.process), !server);
    Group *group = groups_add(&survey->early_waits, key, frame);
    group->worst = (int64_t)group->count;
}

static void count(Survey *survey, const Glance *event)
{
    survey->actions[event->action]++;
    if (trace_action_is_listing(event->action))
        return;
    survey->events++;
    if (event->is_timed) {
        survey->first_ns = survey->timed_events++ ? MIN(survey->first_ns, event->ns) : event->ns;
        survey->last_ns = MAX(survey->last_ns, event->ns);
    }
}

static void see(Survey *survey, const Analysis *analysis, FrameNumber frame, const Findings *found)
{
    if (found->incident.first_in)
        see_exit(survey, analysis, frame, found);
    else if (found->deadlock.closed_in)
        add_part(survey, found->deadlock.closed_in,
                 found->deadlock.next_in ? A_MEMBER_OF_CYCLE : A_STUCK_REQUEST, 0, frame);
    if (found->request.part == PART_REQUEST && found->request.is_first_record)
        see_request(survey, analysis, frame, found);
    if (found->early_wait.lasts && !found->deadlock.closed_in)
        see_early_wait(survey, analysis, frame, found);
    if (found->is_logged_error)
        groups_add(&survey->logged_errors, survey_likeness(analysis, found->who.process), frame);
    if (found->message.skew.messages > 0 && !survey->skew_in)
        survey->skew_in = frame;
}

Survey survey_take(const Analysis *analysis)
{
    Survey survey = { 0 };
    for (FrameNumber frame = 1; frame <= analysis_last_frame(analysis); frame++) {
        Glance glance;
        Findings found;
        if (!analysis_glance(analysis, frame, &glance))
            continue;
        count(&survey, &glance);
        /* A recording can go on long after its last event. */
        if (survey.timed_events == 1 && glance.is_timed)
            survey.last_ns = MAX(survey.last_ns, glance.ns + analysis_time_after(analysis, frame));
        if (glance.is_notable && analysis_find(analysis, frame, true, &found))
            see(&survey, analysis, frame, &found);
    }
    return survey;
}

void survey_clear(Survey *survey)
{
    groups_clear(&survey->parts);
    groups_clear(&survey->failures);
    groups_clear(&survey->logged_errors);
    groups_clear(&survey->replies);
    groups_clear(&survey->waiting);
    groups_clear(&survey->early_waits);
    table_clear(&survey->latest_failures);
}
