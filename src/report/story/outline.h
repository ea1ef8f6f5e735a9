/* An explanation as rows at several depths, which can be written as text or for a script.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "report/lines/tone.h"
#include "syntax/print.h"

#include <glib.h>
#include <stdbool.h>

enum {
    DEPTH_SECTION,
    DEPTH_ITEM,
    DEPTH_DETAIL, /* and deeper */
};

typedef struct {
    const char *name; /* NULL ends a row's figures */
    int64_t value;
    bool is_time; /* in nanoseconds; else a count */
} Figure;

#define MOST_FIGURES 6

/* Adds a row's quote, where that is not the frame's line. `part` is the row's. */
typedef void Quoter(Text *text, const ReportFrame *frame, const EtfStyle *style, uint32_t part);

typedef struct {
    uint32_t depth;
    const char *kind; /* what the row is, as a word for scripts */
    char *words;      /* the same for people; empty for a section that only scripts need */
    FrameNumber frame;
    bool is_guess;
    bool is_told_elsewhere; /* so only scripts get this section, or this item with its details */
    char *quote;  /* for a detail with a frame: that frame's line, once it has been seen */
    char *filter; /* that shows an item in Wireshark, or NULL */

    /* NULL for the frame's line. A row to which this gives no quote is dropped. */
    Quoter *quoter;
    uint32_t part;

    Figure figures[MOST_FIGURES];
} OutlineRow;

/* An array of OutlineRows that owns their texts. */
GArray *outline_new(void);

/* The row is valid until the next is added. */
OutlineRow *outline_add(GArray *outline, uint32_t depth, const char *kind, FrameNumber frame,
                        const char *format, ...) G_GNUC_PRINTF(5, 6);

void outline_add_count(OutlineRow *row, const char *name, int64_t count);

bool outline_has_figure(const OutlineRow *row, const char *name);

/* Adds nothing for a negative time. */
void outline_add_time(OutlineRow *row, const char *name, int64_t ns);

/* Leaves the heading of the last section, which has this index, to scripts if all its items are. */
void outline_hide_if_told(GArray *outline, guint section);

/* Call it once the rows have their quotes. */
void outline_drop_unquoted(GArray *outline);

/* One line of an outline as text. */
typedef struct {
    Tone tone;
    const char *lead;  /* its indent, and any columns that must stay as they are */
    const char *prose; /* the rest, which may go on in further lines */
} OutlineLine;

typedef void OutlineSink(void *data, OutlineLine line);

void outline_write(const GArray *outline, OutlineSink *sink, void *data);

/* All those lines. The caller frees the text. */
char *outline_text(const GArray *outline);
