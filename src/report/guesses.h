/* Says why a frame's findings could be wrong, and which of its fields that concerns.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"

/* A sentence that says why a finding could be wrong. */
const char *guess_text(Guess guess);

/* For a guess that erltrace.cause.guess shows, the field that it is about. NULL for any other. */
const char *guess_cause_field(Guess guess);

/* Whether one of a request's guesses is about its outcome. */
bool report_outcome_is_guess(Guesses guesses);

#define MOST_DOUBTED_FIELDS 32

/* Gives the names of the fields that the frame has and that its guesses put in doubt, such as
 * "erltrace.sent_in". Returns how many. */
size_t report_doubted_fields(const ReportFrame *frame, const char *names[MOST_DOUBTED_FIELDS]);
