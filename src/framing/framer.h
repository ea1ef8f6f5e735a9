/* Splits a stream into frames. After damage it resumes at the next real record.
 * Takes linear time, never seeks, and accounts for every byte.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/frame.h"
#include "framing/window.h"

#include <glib.h>

typedef struct {
    TraceWindow window;
    GByteArray *kept; /* holds the start of a damaged or oversized frame */
    uint64_t effort;  /* bytes examined in doubt or in search of a record; see record_tests.c */
    /* Set this for a stream that is still being written. Its next bytes may never come, so the
     * framer then leaves out some checks that would wait for them. */
    bool live;
} TraceFramer;

/* The framer borrows `stream` and passes it to `read`. Clearing the framer does not close it. */
void trace_framer_init(TraceFramer *framer, TraceRead *read, void *stream);
void trace_framer_clear(TraceFramer *framer);

/* Gives the next frame, which may be damage. False at the end of the stream. A failed read looks
 * like the end, so the owner of the stream must check for errors. */
bool trace_framer_next(TraceFramer *framer, TraceFrame *frame);
