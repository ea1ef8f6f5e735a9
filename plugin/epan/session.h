/* The analysis of the open file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

#include <epan/prefs.h>

void session_register(module_t *preferences);

/* Adds the frame on its first visit, and fills in its analysis and findings. */
void session_analyse(EventFrame *frame);

/* For the GUI, which asks about a frame once the file is read. */
Findings session_findings(uint32_t frame);

/* The number of the frame's pair of processes, or -1. */
int64_t session_stream(uint32_t frame);

/* NULL if the preference turns analysis off. */
const Analysis *session_analysis(void);
