/* Decodes the bytes of one frame into an event. Decoding never fails: a cut, malformed or damaged
 * frame is decoded as far as it goes, and the record says what was wrong. A record borrows the
 * frame's bytes, and must be cleared because it may own an inflated term.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "framing/frame.h"

typedef struct {
    uint8_t op;             /* the first byte; see frame.h */
    uint64_t stated_size;   /* of the record with its header; for damage, of the whole stretch */
    uint64_t damage_offset; /* where the damage starts in the original file */
    bool damaged;           /* the bytes are no record */
    bool cut;               /* the bytes end before the record does */
    EtfEnvelope envelope;   /* damage has a term too, if only its header was hit */
    EtfStatus status;       /* the term's first fault */
    const uint8_t *fault;   /* where in the term that fault is; NULL if it is in the envelope */
    TraceEvent event;
} TraceRecord;

/* Decodes a frame as a capture holds it, where damage starts with TRACE_OP_DAMAGE. */
void trace_record_decode(TraceRecord *record, const uint8_t *bytes, size_t size);

/* Decodes a term that has no record header, from its version byte on. Sets only `envelope`,
 * `status`, `fault` and `event`, so the caller must initialise the rest. */
void trace_record_decode_term(TraceRecord *record, const uint8_t *bytes, size_t size);

static inline void trace_record_clear(TraceRecord *record)
{
    etf_envelope_clear(&record->envelope);
}

/* Whether the event is all there. If not, the trace has a gap here. */
static inline bool trace_record_is_sound(const TraceRecord *record)
{
    return !record->damaged && !record->cut && record->status == ETF_OK;
}

/* Decodes a frame as a framer or source gives it. Returns NULL if it is sound, or else a phrase
 * that says what is wrong, which the caller frees. Clear the record either way. */
char *trace_frame_decode(TraceRecord *record, const TraceFrame *frame);

/* The frame's own timestamp, or CLOCK_NONE. For most frames from a framer this needs no
 * decoding. */
TraceTime trace_frame_time(const TraceFrame *frame);
