/* One frame with all that is known about it. Every report starts from this, so the packet list,
 * the views and the command agree.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"

typedef struct {
    FrameNumber number;
    TraceRecord record;
    TraceMessage message;     /* the parts of the event's message, if it has one */
    const Analysis *analysis; /* NULL if analysis is turned off */
    Findings found;

    /* The whole file has been analysed, as in the GUI and in tshark's second pass. If not, later
     * frames are unknown, and earlier ones were reported without knowing this one. */
    bool complete;
} ReportFrame;

/* Fills in the rest of a frame that has its number, its record and `complete`. Unless `complete`
 * is set, this adds the frame to the analysis, with the time `ns`. `analysis` may be NULL. */
void report_frame_analyse(ReportFrame *frame, Analysis *analysis, int64_t ns);

/* What report_frame_for_sharing may need to hold. A zeroed one is ready, and serves once. */
typedef struct {
    GByteArray *term;
    ReportFrame frame;
} SharedFrame;

/* The frame as a text that others may see should quote it: without its secrets. That is the frame
 * itself if it has none, and else a copy in `room`. It must have an analysis. */
const ReportFrame *report_frame_for_sharing(const ReportFrame *frame, SharedFrame *room);

static inline void shared_frame_clear(SharedFrame *room)
{
    g_clear_pointer(&room->term, g_byte_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SharedFrame, shared_frame_clear)

/* The stream that the frame's message belongs to. NO_STREAM if it has no message. */
int64_t report_frame_stream(const ReportFrame *frame);

/* Whether the frame is an exit that is neither harmless nor asked for by the owner of a task. */
bool report_frame_is_crash(const ReportFrame *frame);

/* Works out the causes so far if nobody has asked before. The frame must be about a process. */
static inline const CauseTracker *report_frame_causes(const ReportFrame *frame)
{
    return analysis_causes(frame->analysis, frame->complete);
}

/* The time that the frame's call, collection or turn on a scheduler took. */
static inline int64_t report_frame_duration(const ReportFrame *frame)
{
    const Findings *found = &frame->found;
    return found->call.duration != NO_DURATION ? found->call.duration : found->slice.duration;
}

/* The time that the frame's message spent in a mailbox, by probes or by our recorder. */
static inline int64_t report_frame_stay(const ReportFrame *frame)
{
    const Findings *found = &frame->found;
    return found->take.stay != NO_DURATION ? found->take.stay : found->probe_stay.stay;
}
