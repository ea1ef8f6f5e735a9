/* Writes the rows from which stories are made: a frame that is quoted, the work that a frame is
 * part of, and what held a request up.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/party.h"
#include "report/story/outline.h"

/* This is enough for the words of any heading. */
#define TITLE_SIZE 800

typedef struct {
    const Analysis *analysis;
    const CauseTracker *causes;
    EtfStyle style;
    bool is_unabridged;
    GArray *outline;
} Writer;

static inline Findings writer_find(const Writer *writer, FrameNumber frame)
{
    Findings found;
    analysis_find(writer->analysis, frame, true, &found);
    return found;
}

static inline FrameNumber writer_frame(const Writer *writer, EventId event)
{
    return analysis_frame_of(writer->analysis, event);
}

/* How many of something to tell of. */
static inline guint writer_most(const Writer *writer, guint usually)
{
    return writer->is_unabridged ? G_MAXUINT : usually;
}

/* Adds a detail that quotes a frame, with "×3" after the words if it stands for several. Adds
 * nothing for NO_FRAME. The start of a piece of work is quoted by its name. */
void writer_quote(const Writer *writer, uint32_t depth, const char *kind, const char *words,
                  FrameNumber frame, uint64_t count, bool is_guess);

/* Adds a detail that names the HTTP request, job or span which a frame is part of, if there is one.
 * Returns the frame of that. */
FrameNumber write_served_work(const Writer *writer, FrameNumber frame);

/* Adds the details that name the work which a frame is part of, and the top of its chain. */
void write_work(const Writer *writer, FrameNumber frame);

/* Adds the details of what held a request up, and the same for the requests that it waited for. */
void write_request_story(const Writer *writer, uint32_t depth, FrameNumber request);

/* Adds the party's name to the text, and returns all of that. */
const char *writer_name(Text *text, const Writer *writer, const Party *party);
