/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/zip_end.h"

#include <string.h>

/* The record is followed by a comment of up to 65,535 bytes. */
#define RECORD_SIZE 22
#define MOST_TAIL (RECORD_SIZE + UINT16_MAX)
#define COUNT_OFFSET 10

void zip_end_keep(GByteArray *tail, const uint8_t *bytes, size_t size)
{
    size_t kept = MIN(size, MOST_TAIL);
    g_byte_array_append(tail, bytes + size - kept, (guint)kept);
    if (tail->len > 2 * MOST_TAIL)
        g_byte_array_remove_range(tail, 0, tail->len - MOST_TAIL);
}

const char *zip_end_fault(const GByteArray *tail, uint64_t entries)
{
    for (size_t end = tail->len; end >= RECORD_SIZE; end--) {
        const uint8_t *record = tail->data + end - RECORD_SIZE;
        if (memcmp(record, "PK\5\6", 4) != 0)
            continue;
        /* The highest count stands for one that does not fit. */
        unsigned listed = record[COUNT_OFFSET] | (unsigned)record[COUNT_OFFSET + 1] << 8;
        return listed > entries && listed != UINT16_MAX ? "it lists a member that cannot be found"
                                                        : NULL;
    }
    return "it ends before its list of members does";
}
