/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/notice.h"

#include "etf/writer.h"
#include "framing/frame.h"

#include <string.h>

GByteArray *live_notice_record(const char *text)
{
    g_autoptr(GByteArray) term = g_byte_array_new();
    etf_write_u8(term, ETF_VERSION);
    etf_write_tuple(term, 2);
    etf_write_name(term, "notice");
    etf_write_binary(term, text, strlen(text));

    GByteArray *record = g_byte_array_new();
    etf_write_u8(record, TRACE_OP_TERM);
    etf_write_u32(record, term->len);
    return g_byte_array_append(record, term->data, term->len);
}
