/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/damage.h"

/* A capture cannot state the size of a frame of about 2 GB or more, and states less. */
#define LARGEST_EXACT_SIZE (INT32_MAX / 2)

Damage report_damage(const TraceRecord *record, uint64_t captured_size, uint64_t original_size)
{
    if (trace_record_is_sound(record))
        return DAMAGE_NONE;
    if (record->damaged)
        return DAMAGE_NO_RECORD;
    bool was_too_large_to_read = record->cut && captured_size < original_size &&
                                 record->stated_size > TRACE_HEADER_SIZE + ETF_SIZE_LIMIT;
    if (was_too_large_to_read || record->status == ETF_TOO_LARGE)
        return DAMAGE_TOO_LARGE;
    if (!record->cut)
        return DAMAGE_MALFORMED;
    return report_file_ends_in(record, original_size) ? DAMAGE_FILE_ENDS : DAMAGE_SNAPSHOT;
}

bool report_file_ends_in(const TraceRecord *record, uint64_t original_size)
{
    return record->cut && original_size < record->stated_size && original_size < LARGEST_EXACT_SIZE;
}

const char *damage_note(Damage damage)
{
    static const char *const notes[] = {
        [DAMAGE_NO_RECORD] = "damaged bytes",  [DAMAGE_TOO_LARGE] = "too large to show",
        [DAMAGE_FILE_ENDS] = "file cut short", [DAMAGE_SNAPSHOT] = "cut by snapshot length",
        [DAMAGE_MALFORMED] = "malformed term",
    };
    return notes[damage];
}
