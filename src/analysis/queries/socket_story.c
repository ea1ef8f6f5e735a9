/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/queries/socket_story.h"

/* These keep the time for one frame bounded, and end a chain that leads round in a circle. */
#define MOST_FAULTS 32
#define MOST_STEPS 64

/* The reads of one HTTP request count as one cause, since it is chance where they are split. */
static FrameNumber first_cause(const Analysis *analysis, const CauseTracker *causes, FrameNumber of)
{
    FrameNumber origin = causes_origin(causes, of);
    origin = origin ? origin : of;
    HttpRequest request = sockets_http_request_of(analysis_sockets(analysis), origin);
    return request.frame ? request.frame : origin;
}

WriteFaults faults_behind_write(const Analysis *analysis, FrameNumber write, bool complete)
{
    WriteFaults faults = { 0 };
    FrameNumber candidates[MOST_FAULTS];
    size_t count =
        sockets_faults_before(analysis_sockets(analysis), write, candidates, MOST_FAULTS);
    if (count == 0)
        return faults;
    const CauseTracker *causes = analysis_causes(analysis, complete);
    FrameNumber origin = first_cause(analysis, causes, write);
    for (size_t i = 0; i < count; i++) {
        Findings found;
        if (first_cause(analysis, causes, candidates[i]) != origin ||
            !analysis_find(analysis, candidates[i], complete, &found))
            continue;
        if (found.incident.is_crash)
            faults.crash_in = candidates[i];
        else if (found.log.is_new_error)
            faults.error_in = candidates[i];
    }
    if (faults.crash_in || faults.error_in)
        faults.is_guess = causes_have_guesses_above(causes, write) ||
                          causes_have_guesses_above(causes, faults.crash_in) ||
                          causes_have_guesses_above(causes, faults.error_in);
    return faults;
}

HttpCause http_cause_of(const Analysis *analysis, FrameNumber frame)
{
    const SocketTracker *sockets = analysis_sockets(analysis);
    const CauseTracker *causes = analysis_causes(analysis, true);
    HttpCause found = { sockets_http_request_of(sockets, frame), false };
    for (int steps = 0; frame && !found.request.frame && steps < MOST_STEPS; steps++) {
        CauseFindings cause = causes_find(causes, frame);
        Findings step;
        analysis_find(analysis, frame, true, &step);
        found.is_guess |= cause.guesses != 0;
        found.request = sockets_http_request_of(sockets, cause.above);
        /* A passive read over TLS is a reply, and so no cause of its own. What else a process has
         * read since it turned to its work, it is most likely serving. */
        HttpRequest read = sockets_http_request_before(sockets, step.from.process, frame);
        if (!found.request.frame && read.frame > cause.above)
            found = (HttpCause){ read, true };
        frame = cause.above;
    }
    found.is_guess |= found.request.has_others;
    return found;
}
