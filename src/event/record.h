/* Decodes the bytes of one frame, as far as they go.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "framing/frame.h"

typedef struct {
    uint8_t op;
    uint64_t stated_size; /* of the record with its header, or of the damage */
    uint64_t damage_offset;
    bool damaged, cut;
    EtfEnvelope envelope; /* damage has a term too, if only its header was hit */
    EtfStatus status;     /* the term's first fault */
    const uint8_t *fault; /* where in the term that is; NULL if in the envelope */
    TraceEvent event;
} TraceRecord;

void trace_record_decode(TraceRecord *record, const uint8_t *bytes, size_t size);

/* Decodes a bare encoding, from the version byte on. */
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

/* Decodes a frame from a file. Returns what is wrong with it, to be freed; NULL if it is sound. */
char *trace_frame_decode(TraceRecord *record, const TraceFrame *frame);

TraceTime trace_frame_time(const TraceFrame *frame);
