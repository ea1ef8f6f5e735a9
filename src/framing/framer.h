/* Splits a stream into frames. After damage it resumes at the next real record.
 * Takes linear time, never seeks, and accounts for every byte.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/frame.h"
#include "framing/window.h"

#include <glib.h>

typedef struct {
    TraceWindow window;
    GByteArray *kept; /* the start of a frame that is longer than the window */
    uint64_t effort;  /* bytes examined without finding a record */
    bool live;        /* waiting for bytes that would settle a doubt could take for ever */
} TraceFramer;

void trace_framer_init(TraceFramer *framer, TraceRead *read, void *stream);
void trace_framer_clear(TraceFramer *framer);

/* False at the end of the stream. */
bool trace_framer_next(TraceFramer *framer, TraceFrame *frame);
