/* The changes of a server's state in words:
 *
 *     locked → open, items.tea 1 → 2, +log[1] gift, −items.milk, and 4 more
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"

/* One version of a state, and how to tell of it. */
typedef struct {
    const StateTracker *states;
    VersionId id;
    const EtfStyle *style;
    const char *path;   /* if not NULL, only the changes at or below this path are told */
    bool hides_secrets; /* others may see the text */
} ChangeReport;

/* The version that the frame shows, or NO_VERSION. */
static inline VersionId report_frame_version(const ReportFrame *frame)
{
    return frame->found.who.process
               ? states_shown_in(analysis_states(frame->analysis),
                                 analysis_event_of(frame->analysis, frame->number))
               : NO_VERSION;
}

/* Adds the transition and the changes, as many as fit in about `size` bytes unless the style is
 * whole. */
void report_add_changes(Text *text, const ChangeReport *report, size_t size);

/* Adds "items.tea 1 → 2", "+log[1] gift" or "−items.milk". */
void report_add_change(Text *text, const ChangeReport *report, const Change *change);

/* Adds "locked → open", or nothing if the version is no transition. */
void report_add_transition(Text *text, const ChangeReport *report);

/* Adds what goes in brackets after the changes, such as "add #30; catalog is cut". That may be
 * nothing. `frame` is the one that shows the version. */
#define STATE_NOTES_SIZE 300
void report_add_state_notes(Text *text, const ChangeReport *report, const ReportFrame *frame);

/* Adds the spelling that filters have. */
void report_add_path(Text *text, const StateTracker *states, PathId id, const EtfRecords *records);

typedef enum {
    PATH_UNTOUCHED, /* as far as the trace shows */
    PATH_CUT,       /* a cut may hide a change there */
    PATH_CHANGED,
} PathFate;

/* What the version shows of the report's path and all below it. */
PathFate report_path_fate(const ChangeReport *report);
