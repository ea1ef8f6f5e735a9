/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/session.h"

#include <wiretap/wtap.h>

static ws_bool enabled = true;
static Analysis *analysis;

static void end_session(void)
{
    g_clear_pointer(&analysis, analysis_free);
}

/* Wireshark calls this when it has read the file to its end, or a live capture has stopped. */
static void end_first_pass(void)
{
    if (analysis)
        analysis_review(analysis, true);
}

void session_register(module_t *preferences)
{
    prefs_register_bool_preference(preferences, "analysis", "Connect events",
                                   "Pair messages, requests and calls, and follow names and exits. "
                                   "Without it, memory does not grow with the trace.",
                                   &enabled);
    register_cleanup_routine(end_session);
    register_postseq_cleanup_routine(end_first_pass);
}

const Analysis *session_analysis(void)
{
    return analysis;
}

Findings session_findings(FrameNumber frame)
{
    Findings findings = NO_FINDINGS;
    if (analysis)
        analysis_find(analysis, frame, true, &findings);
    return findings;
}

int64_t session_stream(FrameNumber frame)
{
    Findings found = session_findings(frame);
    if (!found.who.process)
        return NO_STREAM;
    return streams_between(analysis_streams(analysis), found.from.process, found.to.process);
}

/* The time that Wireshark shows, which Time Shift or editcap may have changed. A pcap file keeps
 * only microseconds, and then the record has the rest. */
static int64_t frame_time(const packet_info *pinfo, const TraceRecord *record)
{
    int64_t seconds = CLAMP((int64_t)pinfo->abs_ts.secs, 0, INT64_MAX / NS_PER_SECOND - 1);
    int64_t lost = pinfo->fd->tsprec == WTAP_TSPREC_USEC ? record->event.time.ns % 1000 : 0;
    return seconds * NS_PER_SECOND + pinfo->abs_ts.nsecs + lost;
}

void session_analyse(EventFrame *frame)
{
    if (enabled && !analysis)
        analysis = analysis_new();
    frame->report.number = frame->pinfo->num;
    frame->report.complete = PINFO_FD_VISITED(frame->pinfo);
    report_frame_analyse(&frame->report, analysis, frame_time(frame->pinfo, &frame->report.record));
}
