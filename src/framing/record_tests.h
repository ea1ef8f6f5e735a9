/* Tests for whether a record stands at some place in a framer's window. Framing, recovery and
 * detection are built from these.
 *
 * Positions are offsets from the start of the window, so "the record at 0" is the one about to be
 * framed. Nothing is consumed, but most functions read more of the stream, which can move the
 * window's bytes. A test marked weak is often passed by chance and can only confirm a record that
 * is expected. A test marked strong is good enough to search with.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/framer.h"

/* How many bytes may be buffered to decide whether a doubtful record is real. */
#define TRACE_LOOK_AHEAD ((size_t)16 << 20)

/* The size of a record's header, the version byte, and a small tuple's tag and arity. */
#define TRACE_TUPLE_HEAD (TRACE_HEADER_SIZE + 3)

typedef struct {
    enum {
        WALK_WHOLE,      /* the term is complete and sound */
        WALK_BAD,        /* the bytes are no valid term */
        WALK_PAST_LIMIT, /* the term cannot end within the limit */
        WALK_PAST_FILE,  /* it is sound so far, but the file ends inside it */
        WALK_TOO_LARGE,  /* it is sound so far, but larger than ETF_SIZE_LIMIT */
    } verdict;
    size_t reached;  /* the term's end, or the start of the token that stopped the walk */
    uint64_t needed; /* if the bytes ran out: the earliest place where that token could end */
} TraceWalk;

/* Walks the term of the record at `at`, without regard to the op and length in its header, and not
 * past the position `limit`. Once the framer's effort is used up, a long term gives WALK_PAST_LIMIT
 * whatever the limit is. */
TraceWalk trace_walk_term(TraceFramer *framer, size_t at, uint64_t limit);

/* Returns the stated end of the record at `at`, if its term starts as a small tuple and the whole
 * record is in the window already. Otherwise returns 0. It never reads from the stream. */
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

/* Walks the record at 0, for which trace_tuple_record_end has returned `end`. Returns the start of
 * the tuple's last element. Returns NULL if the term is faulty or does not end exactly at `end`, or
 * if the framer's effort is used up. */
const uint8_t *trace_walk_tuple(TraceFramer *framer, size_t end);

/* Where the record at `at` ends by its header, which must be in the window. */
uint64_t trace_stated_end(const TraceFramer *framer, size_t at);

/* Weak: whether the file ends exactly here, or something like a record's header starts here. */
bool trace_boundary_at(TraceFramer *framer, size_t at);

/* Weak: whether a drop record with a believable count, from 1 to 2^24 - 1, starts here. */
bool trace_drop_at(TraceFramer *framer, size_t at);

/* Strong: whether a term record starts here with a tuple whose first atom is in record_names.h. The
 * rest of the term is not checked. */
bool trace_event_at(TraceFramer *framer, size_t at);

/* Strong: whether a record starts here whose term ends exactly where its header says. An event that
 * is cut off by the end of the file or is too large counts too, if it is sound so far. */
bool trace_record_at(TraceFramer *framer, size_t at);

/* Moves `at` forward to the first place before `limit` where trace_record_at holds. If there is
 * none, returns false, with `at` no less than `limit` or else at the end of the stream. */
bool trace_find_record(TraceFramer *framer, size_t *at, size_t limit);

/* Whether another record starts inside the one at 0 and ends at `end`, or just before a drop record
 * that ends there. That suggests that the outer record is false and covers real ones. Always false
 * once the framer's effort is used up. */
bool trace_swallows_record(TraceFramer *framer, size_t end);

/* Whether following the lengths in the headers from `at` on leads exactly to `end`. The bytes up to
 * `end` must be in the window. */
bool trace_headers_lead_to(TraceFramer *framer, size_t at, size_t end);

/* Whether the record at 0, whose term does end at `end`, was really cut short and only looks whole
 * because the first bytes of a later record fill the gap. It reads past `end` only if the bytes
 * before suggest that, so as not to hold up a pipe. */
bool trace_borrows_its_end(TraceFramer *framer, size_t end);

/* Whether the last bytes of the record at 0 could be the start of another record. It reads nothing,
 * and `end` must be in the window. */
bool trace_may_borrow_its_end(TraceFramer *framer, size_t end);
