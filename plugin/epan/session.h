/* The analysis of the file that is open.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

#include <epan/prefs.h>

void session_register(module_t *preferences);

/* Adds the frame to the analysis on its first visit, and fills in its report on every visit. */
void session_analyse(EventFrame *frame);

/* The rest is for the GUI, which asks about a frame once the whole file has been read. */

Findings session_findings(FrameNumber frame);

/* The stream between the frame's two parties, or NO_STREAM. */
int64_t session_stream(FrameNumber frame);

/* NULL if the preference turns analysis off. */
const Analysis *session_analysis(void);
