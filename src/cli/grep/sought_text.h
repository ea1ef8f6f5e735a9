/* What erltrace grep --text looks for: bytes anywhere in a record, a part of any text in it, or the
 * whole of anything that it mentions. The last two cost more, so records are ruled out first.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/record.h"

typedef struct SoughtText SoughtText;

/* Borrows `wanted`. */
SoughtText *sought_text_new(const char *wanted);
void sought_text_free(void *sought);

bool sought_text_is_in(SoughtText *sought, const TraceRecord *record);

/* Whether erltrace.mentions has this value, leaving out what only other records tell. */
bool record_mentions(const TraceRecord *record, const char *spelling);
