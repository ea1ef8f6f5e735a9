/* What the parts of an explanation share, which only they include:
 *   explanation.c  puts the parts together, and fills in the quotes
 *   survey.c       goes through the findings once, and keeps what is worth telling
 *   troubles.c     tells of incidents, deadlocks, failed requests and logged errors
 *   delays.c       tells of requests that were slow, or are still waiting
 *   backlogs.c     tells of long mailboxes
 *   limits.c       tells what the trace could not have shown
 *   lineage.c      tells the causes and consequences of one frame
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/explain/explanation.h"
#include "report/explain/survey.h"

/* Fewer messages than this are no backlog. */
#define NOTABLE_BACKLOG 10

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

/* How many of something to tell of. */
static inline guint writer_most(const Writer *writer, guint usually)
{
    return writer->is_unabridged ? G_MAXUINT : usually;
}

/* Adds a detail that quotes a frame, with "×3" after the words if it stands for several. Adds
 * nothing for NO_FRAME. */
void writer_quote(const Writer *writer, uint32_t depth, const char *kind, const char *words,
                  FrameNumber frame, uint64_t count, bool is_guess);

/* Adds a detail that names the HTTP request which a frame is part of, if there is one. Returns
 * the frame of that. */
FrameNumber write_http_cause(const Writer *writer, FrameNumber frame);

/* Each adds its sections. */
void write_troubles(const Writer *writer, const Survey *survey);
void write_delays(const Writer *writer, const Survey *survey);
void write_backlogs(const Writer *writer);
void write_lineage(const Writer *writer, FrameNumber frame);

/* Adds the details of what held a request up, and the same for the requests that it waited for. */
void write_request_story(const Writer *writer, uint32_t depth, FrameNumber request);

/* What the frames that are about no process have said. */
typedef struct {
    uint64_t gaps;
    FrameNumber first_gap;
    FrameNumber last_notice_in;
    char *last_notice;
    bool has_recording; /* the record with which our recorder begins */
    uint32_t
        gathered; /* a bit for each kind of event in limits.c that our recorder was asked for */
} Provenance;

void provenance_see(Provenance *provenance, const ReportFrame *frame);
void write_limits(const Writer *writer, const Survey *survey, const Provenance *provenance);
