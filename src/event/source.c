/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/source.h"

#include <string.h>

void trace_record_begin(GByteArray *record)
{
    static const uint8_t head[] = { TRACE_OP_TERM, 0, 0, 0, 0, ETF_VERSION };
    g_byte_array_append(g_byte_array_set_size(record, 0), head, sizeof head);
}

void trace_record_finish(GByteArray *record, TraceFrame *frame)
{
    uint32_t length = GUINT32_TO_BE(record->len - TRACE_HEADER_SIZE);
    memcpy(record->data + 1, &length, sizeof length);
    frame->kind = FRAME_WHOLE;
    frame->bytes = record->data;
    frame->last_element = NULL;
    frame->span = frame->size = record->len;
}
