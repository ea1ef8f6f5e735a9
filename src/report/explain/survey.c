/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/survey.h"

#include "analysis/queries/open_requests.h"
#include "report/wording.h"

/* A request that has been open for less when the trace ends is just under way. */
#define NOTABLE_OPEN_WAIT_NS 100000000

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
    if (found->deadlock.closed_in || outcome_is_failure(request->outcome))
        return;
    if (request->reply_time != NO_DURATION) {
        add_timed(&survey->replies, likeness_of_request(analysis, request), frame,
                  request->reply_time);
    } else if (request->outcome == OUTCOME_PENDING || request->outcome == OUTCOME_UNKNOWN) {
        int64_t wait = open_request_wait(analysis, frame, found);
        survey->open_requests++;
        if (wait >= NOTABLE_OPEN_WAIT_NS)
            add_timed(&survey->waiting, likeness_of_request(analysis, request), frame, wait);
    }
}

/* Calls are grouped by the kind of their server or, if that is not known, of their caller. How long
 * they have waited is not known either, so the largest group counts as the worst. */
static void see_early_wait(Survey *survey, const Analysis *analysis, FrameNumber frame,
                           const Findings *found)
{
    ProcessId server = found->to.process;
    uint64_t key =
        etf_mix(likeness_of_process(analysis, server ? server : found->who.process), !server);
    Group *group = groups_add(&survey->early_waits, key, frame);
    group->worst = (int64_t)group->count;
}

static void see(Survey *survey, const Analysis *analysis, FrameNumber frame, const Findings *found)
{
    if (found->request.part == PART_REQUEST && found->request.is_first_record)
        see_request(survey, analysis, frame, found);
    if (found->early_wait.lasts && !found->deadlock.closed_in)
        see_early_wait(survey, analysis, frame, found);
    if (found->log.is_warning)
        groups_add(&survey->warnings, key_of_pair(found->log.gist, 0), frame)->worst++;
    if (found->message.skew.messages > 0 && !survey->skew_in)
        survey->skew_in = frame;
}

Survey survey_take(const Analysis *analysis)
{
    Survey survey = { .coverage = analysis_coverage(analysis) };
    for (FrameNumber frame = 1; frame <= analysis_last_frame(analysis); frame++) {
        Glance glance = analysis_glance(analysis, frame);
        Findings found;
        survey.actions[glance.action]++;
        if (glance.is_notable && analysis_find(analysis, frame, true, &found))
            see(&survey, analysis, frame, &found);
    }
    return survey;
}

void survey_clear(Survey *survey)
{
    groups_clear(&survey->replies);
    groups_clear(&survey->waiting);
    groups_clear(&survey->early_waits);
    groups_clear(&survey->warnings);
}
