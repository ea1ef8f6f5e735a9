/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/socket_story.h"

/* These keep the time for one frame bounded, and end a chain that leads round in a circle. */
#define MOST_TROUBLES 32
#define MOST_STEPS 64

/* The reads of one HTTP request count as one cause, since it is chance where they are split. */
static FrameNumber first_cause(const ReportFrame *frame, FrameNumber of)
{
    FrameNumber origin = causes_origin(report_frame_causes(frame), of);
    origin = origin ? origin : of;
    HttpRequest request = sockets_http_request_of(analysis_sockets(frame->analysis), origin);
    return request.frame ? request.frame : origin;
}

WriteTroubles report_troubles_behind_write(const ReportFrame *frame)
{
    WriteTroubles troubles = { 0 };
    FrameNumber candidates[MOST_TROUBLES];
    size_t count = sockets_troubles_before(analysis_sockets(frame->analysis), frame->number,
                                           candidates, MOST_TROUBLES);
    if (count == 0)
        return troubles;
    const CauseTracker *causes = report_frame_causes(frame);
    FrameNumber origin = first_cause(frame, frame->number);
    for (size_t i = 0; i < count; i++) {
        Findings found;
        if (first_cause(frame, candidates[i]) != origin ||
            !analysis_find(frame->analysis, candidates[i], frame->complete, &found))
            continue;
        if (found.incident.is_crash)
            troubles.crash_in = candidates[i];
        else if (found.is_logged_error)
            troubles.error_in = candidates[i];
    }
    if (troubles.crash_in || troubles.error_in)
        troubles.is_guess = causes_have_doubts_above(causes, frame->number) ||
                            causes_have_doubts_above(causes, troubles.crash_in) ||
                            causes_have_doubts_above(causes, troubles.error_in);
    return troubles;
}

HttpCause report_http_cause(const Analysis *analysis, FrameNumber frame)
{
    const SocketTracker *sockets = analysis_sockets(analysis);
    const CauseTracker *causes = analysis_causes(analysis, true);
    HttpCause found = { sockets_http_request_of(sockets, frame), false };
    for (int steps = 0; frame && !found.request.frame && steps < MOST_STEPS; steps++) {
        CauseFindings cause = causes_find(causes, frame);
        Findings step;
        analysis_find(analysis, frame, true, &step);
        found.is_guess |= cause.doubts != 0;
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
