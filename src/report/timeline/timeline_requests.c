/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline/timeline_requests.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "report/party.h"
#include "report/time_split.h"
#include "report/wording.h"

#define MOST_LANES 64
#define TITLE_SIZE 200

DEFINE_ID(LaneId, NO_LANE);

typedef struct {
    const TimelineCanvas *canvas;
    const Analysis *analysis;
    int64_t end_of_trace;
    Table lane_ids; /* by process and number */
    Rows lane_ends;
    uint64_t left_out;
} Painter;

ROW_ACCESSORS(Painter, lane_ends, LaneId, int64_t, lane_end, edit_lane_end);

static Findings find(const Painter *painter, FrameNumber frame)
{
    Findings found;
    analysis_find(painter->analysis, frame, true, &found);
    return found;
}

static TimelinePoint point_on(const Painter *painter, const Party *owner, LaneId lane, int64_t ns)
{
    return (TimelinePoint){ *owner, ns, analysis_process_count(painter->analysis) + lane };
}

/* The process's first free lane, which is named if it is new. NO_LANE if none is free. */
static LaneId take_lane(Painter *painter, const Party *owner, int64_t start, int64_t end)
{
    for (uint32_t number = 0; number < MOST_LANES; number++) {
        uint64_t key = key_of_pair(owner->process, number);
        LaneId lane = table_get(&painter->lane_ids, key);
        if (!lane) {
            table_set(&painter->lane_ids, key, lane = rows_new_id(&painter->lane_ends));
            TEXT_ON_STACK(title, 2 * REPORT_PARTY_SIZE);
            timeline_add_track_title(&title, owner);
            text_add(&title, ": requests");
            TimelinePoint track = point_on(painter, owner, lane, 0);
            painter->canvas->name_track(painter->canvas->data, &track, text_string(&title));
        }
        if (*lane_end(painter, lane) <= start) {
            *edit_lane_end(painter, lane) = end;
            return lane;
        }
    }
    return NO_LANE;
}

/* NO_DURATION if the trace does not show how long the caller waited. */
static int64_t duration_of(const Painter *painter, const Findings *found)
{
    const RequestFindings *request = &found->request;
    if (request->reply_time != NO_DURATION)
        return request->reply_time;
    Findings end =
        find(painter, request->timeout_in ? request->timeout_in : request->server_exit_in);
    if (end.is_timed)
        return MAX(end.ns - found->ns, 0);
    return request->outcome == OUTCOME_PENDING ? MAX(painter->end_of_trace - found->ns, 0)
                                               : NO_DURATION;
}

static void draw_part(const Painter *painter, const TimelineSlice *whole, int64_t start,
                      int64_t duration, Text *title)
{
    TimelineSlice part = { whole->start, duration, .category = "part",
                           .title = text_string(title) };
    part.start.ns = start;
    painter->canvas->draw_slice(painter->canvas->data, &part);
}

/* The parts that have a place in time: the wait in the mailbox, and each wait for another request.
 */
static void draw_parts(const Painter *painter, const TimelineSlice *whole, FrameNumber frame,
                       const TimeSplit *split)
{
    const CauseTracker *causes = analysis_causes(painter->analysis, true);
    int64_t free_from = whole->start.ns, end = whole->start.ns + whole->duration;
    if (split->queued > 0) {
        TEXT_ON_STACK(title, TITLE_SIZE);
        text_add(&title, "queued");
        if (split->behind) {
            text_add(&title, " behind #");
            text_add_uint(&title, split->behind);
        }
        draw_part(painter, whole, free_from, split->queued, &title);
        free_from += split->queued;
    }
    for (FrameNumber made = causes_first_made(causes, frame); made;
         made = causes_next_made(causes, made)) {
        Findings found = find(painter, made);
        int64_t start = MAX(found.ns, free_from), duration = duration_of(painter, &found);
        int64_t until = duration > end - found.ns ? end : found.ns + duration;
        if (until <= start)
            continue;
        TEXT_ON_STACK(title, TITLE_SIZE);
        text_add(&title, "waiting for ");
        report_add_request(&title, painter->analysis, &found, &(EtfStyle){ .syntax = &etf_erlang });
        draw_part(painter, whole, start, until - start, &title);
        free_from = until;
    }
}

static void draw_request(Painter *painter, FrameNumber frame, const Findings *found)
{
    const RequestFindings *request = &found->request;
    int64_t duration = MIN(MAX(duration_of(painter, found), 0), INT64_MAX - found->ns);
    const Party *owner = found->from.process ? &found->from : &found->who;
    LaneId lane = take_lane(painter, owner, found->ns, found->ns + duration);
    if (!lane) {
        painter->left_out++;
        return;
    }
    TEXT_ON_STACK(title, TITLE_SIZE);
    report_add_request(&title, painter->analysis, found, &(EtfStyle){ .syntax = &etf_erlang });
    if (request->outcome != OUTCOME_ANSWERED) {
        text_add(&title, ": ");
        text_add(&title, outcome_name(request->outcome));
    }
    TimeSplit split =
        causes_split_time(analysis_causes(painter->analysis, true), frame, request->reply_time);
    TimelineRequest facts = { frame, outcome_name(request->outcome), split };
    TimelineSlice slice = { point_on(painter, owner, lane, found->ns),
                            duration,
                            "request",
                            text_string(&title),
                            .is_alarming =
                                outcome_is_failure(request->outcome) || found->deadlock.closed_in,
                            .request = &facts };
    painter->canvas->draw_slice(painter->canvas->data, &slice);
    draw_parts(painter, &slice, frame, &split);
}

uint64_t timeline_draw_requests(const TimelineCanvas *canvas, const Analysis *analysis,
                                Consequences *selection, int64_t end)
{
    Painter painter = { canvas, analysis, .end_of_trace = end };
    for (FrameNumber frame = 1; frame <= analysis_last_frame(analysis); frame++) {
        Findings found = find(&painter, frame);
        if (found.is_timed && found.request.part == PART_REQUEST && found.request.is_first_record &&
            consequences_has(selection, frame))
            draw_request(&painter, frame, &found);
    }
    table_clear(&painter.lane_ids);
    rows_clear(&painter.lane_ends);
    return painter.left_out;
}
