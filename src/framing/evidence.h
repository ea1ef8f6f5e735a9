/* The evidence that a record stands at some place in a framer's window. Consumes nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/framer.h"

/* How far ahead a doubt is worth buffering for. */
#define TRACE_LOOK_AHEAD ((size_t)16 << 20)

/* A record's header, the version byte, and a tuple's tag and size. */
#define TRACE_TUPLE_HEAD (TRACE_HEADER_SIZE + 3)

typedef struct {
    enum {
        WALK_WHOLE,
        WALK_BAD,
        WALK_PAST_LIMIT,
        WALK_PAST_FILE, /* sound up to the end of the file */
        WALK_TOO_LARGE, /* sound as far as it can be held */
    } verdict;
    size_t reached;  /* the term's end, or the token that stopped the walk */
    uint64_t needed; /* where that token would end */
} TraceWalk;

/* Walks the term of the record at `at`, whatever its header says, but not past `limit`. */
TraceWalk trace_walk_term(TraceFramer *framer, size_t at, uint64_t limit);

/* Where the record at `at` ends, if it starts as a tuple and is all in the window; else 0. */
static inline size_t trace_tuple_record_end(const TraceFramer *framer, size_t at)
{
    const uint8_t *header = trace_window_bytes(&framer->window) + at;
    size_t left = framer->window.size - at;
    if (left < TRACE_TUPLE_HEAD || header[0] != TRACE_OP_TERM ||
        header[TRACE_HEADER_SIZE] != ETF_VERSION ||
        header[TRACE_HEADER_SIZE + 1] != TAG_SMALL_TUPLE_EXT)
        return 0;
    uint64_t size = trace_stated_size(header);
    return size > TRACE_TUPLE_HEAD && size <= MIN(left, ETF_SIZE_LIMIT) ? at + (size_t)size : 0;
}

/* The last element of such a record at 0, or NULL unless it is sound and ends at `end`. */
const uint8_t *trace_walk_tuple(TraceFramer *framer, size_t end);

/* Where the record at `at` ends by its header, which must be in the window. */
uint64_t trace_stated_end(const TraceFramer *framer, size_t at);

/* Weak: the file ends here, or something like a header follows. */
bool trace_boundary_at(TraceFramer *framer, size_t at);

/* Weak: a drop record with a believable count. */
bool trace_drop_at(TraceFramer *framer, size_t at);

/* Strong: a term record that begins as events do. It may go wrong later. */
bool trace_event_at(TraceFramer *framer, size_t at);

/* Strong: a whole term of the stated length, or an event that is cut off or too large. */
bool trace_record_at(TraceFramer *framer, size_t at);

/* Moves `at` to the first such record that starts before `limit`.
 * If there is none, `at` is at least `limit`, or else the end of the stream. */
bool trace_find_record(TraceFramer *framer, size_t *at, size_t limit);

/* Whether a whole record starts inside the one at 0, and ends exactly at `end`. */
bool trace_swallows_record(TraceFramer *framer, size_t end);

/* Whether the headers from `at` on lead exactly to `end`. */
bool trace_headers_lead_to(TraceFramer *framer, size_t at, size_t end);

/* Whether the record at 0 was cut, and looks whole only with the start of a later one.
 * It reads past `end` only if the bytes before suggest that, so as not to hold up a pipe. */
bool trace_borrows_its_end(TraceFramer *framer, size_t end);
