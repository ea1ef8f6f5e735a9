/* A frame is one record of a trace file, or one stretch of damage between records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/envelope.h"

/* A record is its op, a 32-bit number and, for a term, that many bytes. */
#define TRACE_HEADER_SIZE 5

enum {
    TRACE_OP_TERM = 0,
    TRACE_OP_DROP = 1,
    /* Ours, and in no trace file: it marks damage inside a capture. Saved captures hold it,
     * so its layout is fixed: the op, a 64-bit offset, a 64-bit size, then the first bytes. */
    TRACE_OP_DAMAGE = 255,
};
#define TRACE_DAMAGE_HEADER_SIZE 17

/* What is kept of damage or of a record that is too large. With all headers it fits pcapng. */
#define TRACE_KEPT_SIZE ((size_t)255 << 10)

/* The size of a record with its header, if the header is to be believed. */
static inline uint64_t trace_stated_size(const uint8_t header[TRACE_HEADER_SIZE])
{
    return TRACE_HEADER_SIZE + (uint64_t)(header[0] == TRACE_OP_DROP ? 0 : etf_u32(header + 1));
}

typedef enum {
    FRAME_WHOLE,
    FRAME_TRUNCATED, /* the file ends inside the record */
    FRAME_TOO_LARGE,
    FRAME_DAMAGED,
} TraceFrameKind;

typedef struct {
    TraceFrameKind kind;
    uint64_t offset, span; /* its place in the file */
    const uint8_t *bytes;  /* the span's first `size` bytes, valid until the next frame is read */
    size_t size;
    const char *path;            /* of that file, if a TraceSource gave the frame */
    const uint8_t *last_element; /* of a sound tuple, if the framer came by it; else NULL */
} TraceFrame;

/* True only if the framer has walked the record's whole term and found no fault in it. A frame
 * for which this is false may be sound too: only decoding it can tell. */
static inline bool trace_frame_is_sound_tuple(const TraceFrame *frame)
{
    return frame->last_element != NULL;
}
