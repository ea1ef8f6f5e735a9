/* Says what is wrong with a frame that is not a whole, sound record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/record.h"

typedef enum {
    DAMAGE_NONE,
    DAMAGE_NO_RECORD, /* bytes between records */
    DAMAGE_TOO_LARGE,
    DAMAGE_FILE_ENDS, /* inside the record */
    DAMAGE_SNAPSHOT,  /* a capture holds only the start of the record */
    DAMAGE_MALFORMED,
} Damage;

/* A capture states two sizes for a frame: the bytes that it holds, and those that there were. */
Damage report_damage(const TraceRecord *record, uint64_t captured_size, uint64_t original_size);

/* A record that is too large can be cut by the end of the file as well. */
bool report_file_ends_in(const TraceRecord *record, uint64_t original_size);

/* A few words, for the end of a line. NULL for DAMAGE_NONE. */
const char *damage_note(Damage damage);
