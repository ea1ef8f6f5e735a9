/* A trace as a timeline: a track for each process, slices of time on the tracks, and arrows for the
 * messages between them. This says what is on it, and a canvas writes that in some format.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"

typedef struct {
    Party track;
    int64_t ns;
} TimelinePoint;

typedef struct {
    TimelinePoint start;
    int64_t duration;     /* 0 for a moment */
    const char *category; /* "call", "gc", "message" or "event" */
    const char *title;
    uint32_t depth; /* of a call, from 1; else 0 */
} TimelineSlice;

/* Each function is given `data` first. */
typedef struct {
    void (*draw_slice)(void *data, const TimelineSlice *slice);

    /* There is a slice at each end already. No two arrows have the same `id`. */
    void (*draw_arrow)(void *data, uint32_t id, const TimelinePoint *from, const TimelinePoint *to);

    void (*name_track)(void *data, const Party *track, const char *title);
    void *data;
} TimelineCanvas;

/* Draws what a frame shows, as soon as the analysis has it. Its payload is gone afterwards. */
void timeline_draw_frame(const TimelineCanvas *canvas, const ReportFrame *frame);

/* Draws the calls and names the tracks, which needs the whole trace. `end` is its latest time. */
void timeline_finish(const TimelineCanvas *canvas, const Analysis *analysis, int64_t end);
