/* The layout of a trace file's records, and the frame, which is the unit that all readers give. A
 * frame is one record, or one stretch of damage between records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/envelope.h"

/* A record's header is an op byte and a big-endian 32-bit number. */
#define TRACE_HEADER_SIZE 5

enum {
    TRACE_OP_TERM = 0, /* the number is the size of the encoded term that follows */
    TRACE_OP_DROP = 1, /* the number counts events that were lost, and nothing follows */
    /* Ours, and in no trace file: it marks damage inside a capture. Saved captures hold it,
     * so its layout is fixed: the op, a 64-bit offset, a 64-bit size, then the first bytes. */
    TRACE_OP_DAMAGE = 255,
};
#define TRACE_DAMAGE_HEADER_SIZE 17

/* How many bytes are kept from the start of damage, or of a record that is too large. With all
 * headers, that still fits a packet of pcapng. */
#define TRACE_KEPT_SIZE ((size_t)255 << 10)

/* The size of a record with its header, if the header is to be believed. */
static inline uint64_t trace_stated_size(const uint8_t header[TRACE_HEADER_SIZE])
{
    return TRACE_HEADER_SIZE + (uint64_t)(header[0] == TRACE_OP_DROP ? 0 : etf_u32(header + 1));
}

typedef enum {
    FRAME_WHOLE,     /* the framing is sound, though the term may be malformed */
    FRAME_TRUNCATED, /* the file ends inside the record */
    FRAME_TOO_LARGE, /* the record is over ETF_SIZE_LIMIT, so only its start is kept */
    FRAME_DAMAGED,   /* bytes that belong to no record */
    FRAME_SNAPPED,   /* a capture holds only the start of the record */
} TraceFrameKind;

typedef struct {
    TraceFrameKind kind;
    uint64_t offset; /* where it starts in its file */
    uint64_t span;   /* how many bytes it covers there; for a record made by erltrace, `size` */
    const uint8_t *bytes; /* borrowed, and valid until the next frame is read */
    size_t size;          /* of `bytes`; less than `span` if only the start was kept */
    const char *path;     /* of its file; set by sources that read files, not by the framer */
    /* If the framer has walked the term and found a sound tuple, this is its last element, which
     * saves a second walk to find the timestamp. Otherwise it is NULL. */
    const uint8_t *last_element;
} TraceFrame;

/* True only if the framer has walked the record's whole term and found no fault in it. A frame
 * for which this is false may be sound too: only decoding it can tell. */
static inline bool trace_frame_is_sound_tuple(const TraceFrame *frame)
{
    return frame->last_element != NULL;
}
