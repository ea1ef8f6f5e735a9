/* Tells the frames that a reader can skip from those that leave one row for each thing that
 * happened.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/problems/symptoms.h"

/* Why the frame can be skipped, as one word. NULL if it cannot, as none with a problem can. */
const char *report_noise(const ReportFrame *frame, const ProblemRules *rules);
