/* The reader of record definitions, on the text of a header.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "syntax/print.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const uint8_t tuple[] = "h\3w\1ra\1a\2"; /* {r,1,2} */
    EtfRecords *records = etf_records_new();
    TEXT_ON_STACK(line, 200);
    etf_records_parse(records, "fuzz.hrl", size > 0 ? (const char *)bytes : "", size);
    etf_print(&line, (EtfTerm){ tuple, tuple + sizeof tuple },
              &(EtfStyle){ .syntax = &etf_erlang, .records = records });
    require_harmless(&line);
    etf_records_free(records);
    return 0;
}
