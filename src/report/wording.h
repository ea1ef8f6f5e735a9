/* The words for what the analysis finds. They are also the values of fields.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/coverage.h"
#include "analysis/requests/requests.h"
#include "syntax/text.h"

/* Whether the caller was left without the reply that it wanted. */
bool outcome_is_failure(Outcome outcome);

/* Such as "no_reply". NULL for OUTCOME_NONE. */
const char *outcome_name(Outcome outcome);

/* Why a trace ended: as a word for scripts, and as a sentence without its full stop. */
const char *ending_name(TraceEnding ending);
const char *ending_text(TraceEnding ending);

/* Adds a share from 0 to 1 as a percentage, which is never rounded to none or to all. */
void report_add_share(Text *text, double share);
