/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "framing/capture.h"

#include <glib.h>
#include <string.h>

/* An exported PDU starts with options, each a 16-bit tag, a 16-bit length and a value. Tag 12 names
 * the dissector. The four zero bytes that fill the array are the option that ends the list. */
static const uint8_t pdu_header[TRACE_PDU_HEADER_SIZE] = { 0,   12,  0,   8,   'e', 'r',
                                                           'l', 't', 'r', 'a', 'c', 'e' };

size_t trace_capture_header(uint8_t header[TRACE_MOST_CAPTURE_HEADER], const TraceFrame *frame)
{
    memcpy(header, pdu_header, sizeof pdu_header);
    if (frame->kind != FRAME_DAMAGED)
        return sizeof pdu_header;
    const uint64_t place[] = { GUINT64_TO_BE(frame->offset), GUINT64_TO_BE(frame->span) };
    header[sizeof pdu_header] = TRACE_OP_DAMAGE;
    memcpy(header + sizeof pdu_header + 1, place, sizeof place);
    return TRACE_MOST_CAPTURE_HEADER;
}

size_t trace_capture_payload(const uint8_t *bytes, size_t size)
{
    return size >= sizeof pdu_header && memcmp(bytes, pdu_header, sizeof pdu_header) == 0
               ? sizeof pdu_header
               : 0;
}

uint32_t trace_capture_length(const TraceFrame *frame, size_t header_size)
{
    uint64_t length = header_size + (frame->kind == FRAME_DAMAGED ? frame->size : frame->span);
    return (uint32_t)MIN(length, INT32_MAX);
}
