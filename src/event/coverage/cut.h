/* The mark by which the output of grep says that it was cut from a larger trace.
 *
 * Scripts count the frames of that output, and dbg reads it, so the mark is no record and changes
 * no term. It lies in how the first record is encoded: its tuple has the head that Erlang uses only
 * from 256 elements on, and the encoding of its first atom gives the kind of cut.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/record.h"

#include <glib.h>

/* Each kind hides all that the one before it does. */
typedef enum {
    CUT_NONE,
    CUT_TO_END, /* what it has of a process goes on to the end of the original */
    CUT_SHORT,  /* it ends before the original does */
    CUT_SIEVED, /* any record may be missing, at any place */
} TraceCut;

TraceCut trace_record_cut(const TraceRecord *record);

/* Writes the record with the mark to `out`, and points `frame` at that. False if the record cannot
 * bear a mark, since it is no sound tuple that starts with an atom. */
bool trace_write_marked(GByteArray *out, const TraceRecord *record, TraceCut cut,
                        TraceFrame *frame);
