/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/record.h"

#include "etf/term.h"
#include "framing/capture.h"

#include <glib.h>
#include <string.h>

void trace_record_decode_term(TraceRecord *record, const uint8_t *bytes, size_t size)
{
    etf_envelope_open(&record->envelope, bytes, size, ETF_SIZE_LIMIT);
    EtfReader reader = trace_event_parse(&record->event, record->envelope.term);
    record->status = record->envelope.status;
    record->fault = NULL;
    if (record->status != ETF_OK)
        return;
    record->status =
        reader.status == ETF_OK && reader.at != reader.end ? ETF_TRAILING_BYTES : reader.status;
    record->fault = reader.at;
}

/* If only a record's header was damaged, its term is still in the usual place and can be shown. */
static void open_damaged_term(TraceRecord *record, const uint8_t *span, size_t size)
{
    if (size > TRACE_HEADER_SIZE)
        etf_envelope_open(&record->envelope, span + TRACE_HEADER_SIZE, size - TRACE_HEADER_SIZE,
                          TRACE_KEPT_SIZE);
}

static void decode_damage(TraceRecord *record, const uint8_t *bytes, size_t size)
{
    record->damaged = true;
    record->stated_size = size;
    if (bytes[0] != TRACE_OP_DAMAGE || size < TRACE_DAMAGE_HEADER_SIZE)
        return;
    record->damage_offset = trace_capture_damage_offset(bytes);
    record->stated_size = trace_capture_damage_size(bytes);
    open_damaged_term(record, bytes + TRACE_DAMAGE_HEADER_SIZE, size - TRACE_DAMAGE_HEADER_SIZE);
}

void trace_record_decode(TraceRecord *record, const uint8_t *bytes, size_t size)
{
    record->op = size > 0 ? bytes[0] : TRACE_OP_TERM;
    record->damage_offset = 0;
    record->damaged = false;
    record->stated_size = TRACE_HEADER_SIZE;
    if (record->op == TRACE_OP_TERM && size >= TRACE_HEADER_SIZE) {
        record->stated_size += etf_u32(bytes + 1);
        record->cut = size < record->stated_size;
        trace_record_decode_term(record, bytes + TRACE_HEADER_SIZE, size - TRACE_HEADER_SIZE);
        return;
    }
    record->envelope = (EtfEnvelope){ 0 };
    record->status = ETF_OK;
    record->fault = NULL;
    record->cut = record->op <= TRACE_OP_DROP && size < TRACE_HEADER_SIZE;
    if (record->op == TRACE_OP_DROP && !record->cut)
        trace_event_of_drop(&record->event, etf_u32(bytes + 1));
    else
        trace_event_parse(&record->event, (EtfTerm){ 0 });
    if (record->op > TRACE_OP_DROP)
        decode_damage(record, bytes, size);
}

char *trace_frame_decode(TraceRecord *record, const TraceFrame *frame)
{
    if (frame->kind == FRAME_DAMAGED) {
        trace_record_decode(record, (const uint8_t[]){ TRACE_OP_DAMAGE }, 1);
        open_damaged_term(record, frame->bytes, frame->size);
        return g_strdup_printf("%" G_GUINT64_FORMAT " bytes are no record", frame->span);
    }
    trace_record_decode(record, frame->bytes, frame->size);
    if (frame->kind == FRAME_TRUNCATED)
        return g_strdup(frame->size > 0 ? "the file is cut short inside this record"
                                        : "the file is cut short here");
    if (frame->kind == FRAME_SNAPPED)
        return g_strdup("only the start of this record was captured");
    if (frame->kind == FRAME_TOO_LARGE)
        return g_strdup("the record is over 256 MiB");
    return record->status == ETF_OK
               ? NULL
               : g_strconcat("malformed term: ", etf_status_text(record->status), NULL);
}

TraceTime trace_frame_time(const TraceFrame *frame)
{
    const uint8_t *end = frame->bytes + frame->size;
    if (frame->last_element &&
        trace_is_stamped((EtfTerm){ frame->bytes + TRACE_HEADER_SIZE + 1, end }))
        return trace_time_of((EtfTerm){ frame->last_element, end });
    TraceRecord record;
    trace_record_decode(&record, frame->bytes, frame->kind == FRAME_DAMAGED ? 0 : frame->size);
    trace_record_clear(&record);
    return record.event.time;
}
