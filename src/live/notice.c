/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/notice.h"

#include "etf/writer.h"
#include "event/source.h"

#include <string.h>

GByteArray *live_notice_record(const char *text)
{
    GByteArray *record = g_byte_array_new();
    TraceFrame frame;
    trace_record_begin(record);
    etf_write_tuple(record, 2);
    etf_write_name(record, "notice");
    etf_write_binary(record, text, strlen(text));
    trace_record_finish(record, &frame);
    return record;
}
