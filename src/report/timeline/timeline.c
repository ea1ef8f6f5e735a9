/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline/timeline.h"

#include "report/lines/summary.h"
#include "report/party.h"
#include "report/statistics/message_count.h"
#include "report/syntax.h"
#include "syntax/escape.h"

#define TITLE_SIZE 120

/* False if the frame has no time of its own. */
static bool find_point(const Analysis *analysis, FrameNumber frame, TimelinePoint *point)
{
    Findings found;
    analysis_find(analysis, frame, true, &found);
    *point = (TimelinePoint){ found.who, found.ns, 0 };
    return found.is_timed;
}

static void draw_arrow(const TimelineCanvas *canvas, const ReportFrame *frame)
{
    const MessageFindings *message = &frame->found.message;
    FrameNumber send = message->sent_in ? message->sent_in : frame->number;
    FrameNumber receive = message->sent_in ? frame->number : message->received_in;
    TimelinePoint from, to;
    if (find_point(frame->analysis, send, &from) && find_point(frame->analysis, receive, &to))
        canvas->draw_arrow(canvas->data, receive, &from, &to);
}

static void draw_moment(const TimelineCanvas *canvas, const ReportFrame *frame,
                        const char *category)
{
    g_auto(SharedFrame) shared = { 0 };
    frame = report_frame_for_sharing(frame, &shared);
    const TraceEvent *event = &frame->record.event;
    EtfStyle style = { .syntax = report_likely_syntax(frame->analysis),
                       .local_node = trace_event_node(event) };
    TEXT_ON_STACK(title, TITLE_SIZE);
    trace_add_summary(&title, event, &frame->message, &style);
    TimelineSlice slice = { .start = { frame->found.who, frame->found.ns, 0 },
                            .category = category,
                            .is_alarming = g_str_equal(category, "crash"),
                            .title = text_string(&title) };
    canvas->draw_slice(canvas->data, &slice);
}

void timeline_draw_frame(const TimelineCanvas *canvas, const ReportFrame *frame)
{
    const Findings *found = &frame->found;
    TraceEventKind kind = frame->record.event.kind;
    if (!found->is_timed)
        return;
    if (frame->record.event.elements[ELEMENT_MESSAGE].start && kind != EVENT_TOOK) {
        draw_moment(canvas, frame, "message");
        if (report_message_count(frame).completes_pair)
            draw_arrow(canvas, frame);
    } else if (found->incident.is_crash || found->incident.gave_up) {
        draw_moment(canvas, frame, "crash");
    } else if (kind == EVENT_SPAWN || kind == EVENT_EXIT || kind == EVENT_EXCEPTION ||
               kind == EVENT_PROBE || kind == EVENT_TOOK || kind == EVENT_LOG ||
               kind == EVENT_WROTE || kind == EVENT_READ || kind == EVENT_STALL) {
        draw_moment(canvas, frame, "event");
    } else if (kind == EVENT_GC_END && found->slice.duration != NO_DURATION) {
        TimelinePoint start = { found->who, found->ns - found->slice.duration, 0 };
        canvas->draw_slice(canvas->data, &(TimelineSlice){ start, found->slice.duration, "gc",
                                                           .title = "garbage collection" });
    }
}

/* A call that is known to be open lasts to the end of its process, or else of the trace.
 * Of any other that has no return, only the start is known. */
static int64_t drawn_duration(const Analysis *analysis, const CallFacts *call, int64_t start,
                              int64_t end_of_trace)
{
    TimelinePoint end;
    if (call->duration != NO_DURATION)
        return call->duration;
    if (!call->end_would_show || call->end_may_be_lost)
        return 0;
    if (!find_point(analysis, call->end_in, &end))
        end.ns = end_of_trace;
    return MAX(end.ns - start, 0);
}

void timeline_add_track_title(Text *text, const Party *track, const EtfStyle *style)
{
    text_add(text, track->text);
    if (track->role)
        text_add_char(text, ' ');
    report_add_role(text, track, style);
}

static void draw_gauges(const TimelineCanvas *canvas, const Subject *node)
{
    static const char *const units[] = {
        [UNIT_COUNT] = "", [UNIT_BYTES] = ", bytes", [UNIT_PERCENT] = ", %"
    };
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        const GArray *series = node->series[gauge];
        if (!series || gauge == GAUGE_PROCESS_LIMIT || gauge == GAUGE_PORT_LIMIT ||
            gauge == GAUGE_ATOM_LIMIT)
            continue;
        g_autofree char *title =
            g_strconcat(trace_gauges[gauge].noun, units[trace_gauges[gauge].unit], NULL);
        for (guint i = 0; i < series->len; i++) {
            const Reading *reading = &g_array_index(series, Reading, i);
            TimelinePoint at = { .track.system = node->system, .ns = reading->ns };
            canvas->draw_level(canvas->data, &at, title, reading->value);
        }
    }
}

void timeline_finish(const TimelineCanvas *canvas, const Analysis *analysis,
                     Consequences *selection, int64_t end)
{
    const CallTracker *calls = analysis_calls(analysis);
    EtfStyle style = { .syntax = report_likely_syntax(analysis) };
    calls_settle(calls);
    for (CallId id = 1; id <= calls_count(calls); id++) {
        CallFacts call = calls_describe(calls, id);
        TimelineSlice slice = { .category = "call", .depth = call.depth };
        if (!consequences_has(selection, call.call_in) ||
            !find_point(analysis, call.call_in, &slice.start))
            continue;
        TEXT_ON_STACK(function, ETF_NAME_SIZE);
        report_add_name(&function, call.function, &style);
        slice.title = text_string(&function);
        slice.duration = drawn_duration(analysis, &call, slice.start.ns, end);
        canvas->draw_slice(canvas->data, &slice);
    }
    const ReadingTracker *readings = analysis_readings(analysis);
    for (guint i = 0; !selection && i < readings_count(readings); i++) {
        if (!readings_at(readings, i)->process)
            draw_gauges(canvas, readings_at(readings, i));
    }
    for (ProcessId id = 1; id <= analysis_process_count(analysis); id++) {
        TimelinePoint track = { .track = analysis_process(analysis, id) };
        TEXT_ON_STACK(title, 2 * REPORT_PARTY_SIZE);
        timeline_add_track_title(&title, &track.track, &style);
        canvas->name_track(canvas->data, &track, text_string(&title));
    }
}
