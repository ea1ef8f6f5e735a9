/* A trace as a timeline: a track for each process, slices of time on the tracks, and arrows for the
 * messages between them. This says what is on it, and a canvas writes that in some format.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/queries/consequences.h"
#include "report/frame.h"
#include "syntax/print.h"

typedef struct {
    Party track;
    int64_t ns;
    uint32_t lane; /* 0 for the process's own track. Any other is one more track, with a number that
                      no process has */
} TimelinePoint;

typedef struct {
    FrameNumber frame;
    const char *outcome;
    TimeSplit time;
} TimelineRequest;

typedef struct {
    TimelinePoint start;
    int64_t duration;     /* 0 for a moment */
    const char *category; /* "call", "gc", "message", "event", "crash", "request" or "part" */
    const char *title;
    uint32_t depth;                 /* how deeply a call or a request is nested */
    bool is_alarming;               /* a crash, or a request that failed */
    const TimelineRequest *request; /* NULL for any other slice */
} TimelineSlice;

/* Each function is given `data` first. */
typedef struct {
    void (*draw_slice)(void *data, const TimelineSlice *slice);

    /* There is a slice at each end already. No two arrows have the same `id`. */
    void (*draw_arrow)(void *data, uint32_t id, const TimelinePoint *from, const TimelinePoint *to);

    /* The point is on no process, and has only a system. The value holds until the next. */
    void (*draw_level)(void *data, const TimelinePoint *at, const char *title, int64_t value);

    void (*name_track)(void *data, const TimelinePoint *track, const char *title);
    void *data;
} TimelineCanvas;

/* Draws what a frame shows, as soon as the analysis has it. Its payload is gone afterwards. */
void timeline_draw_frame(const TimelineCanvas *canvas, const ReportFrame *frame);

/* Draws the calls and the nodes' gauges, and names the tracks, which needs the whole trace. `end`
 * is its latest time. `selection` may be NULL. */
void timeline_finish(const TimelineCanvas *canvas, const Analysis *analysis,
                     Consequences *selection, int64_t end);

void timeline_add_track_title(Text *text, const Party *track, const EtfStyle *style);
