/* What kind of row a line is, for whoever gives it a colour.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/damage.h"
#include "report/problems/symptoms.h"

/* From TONE_CRASH on, a frame gets the first that fits. They stand for the profiles' colour rules.
 */
typedef enum {
    TONE_PLAIN,
    TONE_HEADING, /* of a report; no frame has it */
    TONE_CRASH,
    TONE_LOSS,
    TONE_UNANSWERED,
    TONE_ERROR,
    TONE_SLOW,
    TONE_NOISE,
    TONE_REQUEST,
    TONE_LIFE, /* a birth, or an exit that is no crash */
    TONE_COUNT
} Tone;

Tone report_tone(const ReportFrame *frame, Damage damage, const ProblemRules *rules);
