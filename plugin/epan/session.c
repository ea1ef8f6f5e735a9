/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/session.h"

static ws_bool enabled = true;
static Analysis *analysis;

static void end_session(void)
{
    g_clear_pointer(&analysis, analysis_free);
}

void session_register(module_t *preferences)
{
    prefs_register_bool_preference(preferences, "analysis", "Connect events",
                                   "Pair messages, requests and calls, and follow names and exits. "
                                   "Without it, memory does not grow with the trace.",
                                   &enabled);
    register_cleanup_routine(end_session);
}

const Analysis *session_analysis(void)
{
    return analysis;
}

Findings session_findings(uint32_t frame)
{
    Findings findings = NO_FINDINGS;
    if (analysis)
        analysis_find(analysis, frame, true, &findings);
    return findings;
}

int64_t session_stream(uint32_t frame)
{
    Findings found = session_findings(frame);
    return found.who.text ? analysis_stream(analysis, &found) : -1;
}

static int64_t frame_time(const packet_info *pinfo)
{
    return CLAMP((int64_t)pinfo->abs_ts.secs, 0, INT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND +
           pinfo->abs_ts.nsecs;
}

void session_analyse(EventFrame *frame)
{
    packet_info *pinfo = frame->pinfo;
    TraceEvent *event = &frame->record.event;
    frame->complete = PINFO_FD_VISITED(pinfo);
    if (enabled && !analysis)
        analysis = analysis_new();
    frame->analysis = analysis;
    if (!analysis) {
        frame->findings = NO_FINDINGS;
        return;
    }
    if (!frame->complete)
        analysis_add(analysis, pinfo->num, frame_time(pinfo), &frame->record, &frame->message);
    analysis_find(analysis, pinfo->num, frame->complete, &frame->findings);
    /* Many a pair starts with a reference, bare or in a pair, and answers no request. */
    if (frame->message.kind == MESSAGE_REPLY && !frame->findings.is_reply &&
        (frame->message.tag.start == frame->message.monitor.start || frame->message.node.start))
        frame->message = (TraceMessage){ .body = event->roles[ROLE_MESSAGE] };
    if (event->scheduler_in_doubt && frame->findings.scheduler_is_message) {
        event->roles[ROLE_MATCH_RESULT] = event->roles[ROLE_SCHEDULER];
        event->roles[ROLE_SCHEDULER] = (EtfTerm){ 0 };
    }
}
