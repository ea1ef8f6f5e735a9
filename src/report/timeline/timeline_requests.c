/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline/timeline_requests.h"

#include "analysis/storage/table.h"
#include "report/party.h"
#include "report/syntax.h"
#include "report/time_split.h"
#include "report/timeline/request_names.h"
#include "report/timeline/request_tree.h"
#include "report/wording.h"

#define MOST_LANES 64
#define TITLE_SIZE 200

DEFINE_ID(LaneId, NO_LANE);

/* Where a request is drawn. One that lies inside its parent's slice gets this from the parent. */
typedef struct {
    LaneId lane;
    uint32_t depth;
} Place;

typedef struct {
    const TimelineCanvas *canvas;
    const Analysis *analysis;
    EtfStyle style;
    RequestTree tree;
    Table lane_ids; /* by process and number */
    Rows lane_ends;
    Rows places;
    uint64_t left_out;
} Painter;

ROW_ACCESSORS(Painter, lane_ends, LaneId, int64_t, lane_end, edit_lane_end);
ROW_ACCESSORS(Painter, places, BranchId, Place, place_of, edit_place);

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
            timeline_add_track_title(&title, owner, &painter->style);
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

static void draw_part(const Painter *painter, const TimelineSlice *whole, int64_t start,
                      int64_t duration, Text *title)
{
    TimelineSlice part = { whole->start, duration, .category = "part", .title = text_string(title),
                           .depth = whole->depth + 1 };
    part.start.ns = start;
    painter->canvas->draw_slice(painter->canvas->data, &part);
}

/* Fills a request's slice with its wait in the mailbox and the requests below it. Those that the
 * same process makes get their places here. Of the others, only the waits for them show. */
static void draw_parts(Painter *painter, const TimelineSlice *whole, BranchId id,
                       const TimeSplit *split)
{
    const Branch *branch = branch_at(&painter->tree, id);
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
    for (BranchId below = branch->first_child; below;
         below = branch_at(&painter->tree, below)->next_sibling) {
        const Branch *child = branch_at(&painter->tree, below);
        int64_t start = MAX(child->stretch.start, free_from);
        int64_t until = MIN(stretch_end(&child->stretch), end);
        if (child->stretch.process == branch->stretch.process &&
            until - start == child->stretch.duration) {
            *edit_place(painter, below) = (Place){ place_of(painter, id)->lane, whole->depth + 1 };
        } else if (child->is_awaited && until > start) {
            Findings found = find(painter, child->frame);
            TEXT_ON_STACK(title, TITLE_SIZE);
            text_add(&title, "waiting for ");
            report_add_request(&title, painter->analysis, &found, &painter->style);
            draw_part(painter, whole, start, until - start, &title);
        } else {
            continue;
        }
        free_from = until;
    }
}

static void draw_request(Painter *painter, BranchId id)
{
    const Branch *branch = branch_at(&painter->tree, id);
    const Stretch *stretch = &branch->stretch;
    Party owner = analysis_process(painter->analysis, stretch->process);
    Place *place = edit_place(painter, id);
    if (!place->lane)
        place->lane = take_lane(painter, &owner, stretch->start, stretch_end(stretch));
    if (!place->lane) {
        painter->left_out++;
        return;
    }
    Findings found = find(painter, branch->frame);
    const RequestFindings *request = &found.request;
    TEXT_ON_STACK(title, TITLE_SIZE);
    report_add_request(&title, painter->analysis, &found, &painter->style);
    report_add_fate(&title, &found);
    TimeSplit split = causes_split_time(analysis_causes(painter->analysis, true), branch->frame,
                                        request->reply_time);
    TimelineRequest facts = { branch->frame, outcome_name(request->outcome), split };
    TimelineSlice slice = { point_on(painter, &owner, place->lane, stretch->start),
                            stretch->duration,
                            "request",
                            text_string(&title),
                            place->depth,
                            branch->has_failed,
                            &facts };
    painter->canvas->draw_slice(painter->canvas->data, &slice);
    draw_parts(painter, &slice, id, &split);
}

uint64_t timeline_draw_requests(const TimelineCanvas *canvas, const Analysis *analysis,
                                Consequences *selection)
{
    Painter painter = { canvas,
                        analysis,
                        { .syntax = report_likely_syntax(analysis) },
                        .tree = request_tree_grow(analysis, selection) };
    for (guint i = 0; i < painter.tree.order->len; i++)
        draw_request(&painter, request_tree_nth(&painter.tree, i));
    request_tree_clear(&painter.tree);
    table_clear(&painter.lane_ids);
    rows_clear(&painter.lane_ends);
    rows_clear(&painter.places);
    return painter.left_out;
}
