/* The analysis of the open file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

#include <epan/prefs.h>

void session_register(module_t *preferences);

/* Adds the frame on its first visit, and fills in its analysis and findings. */
void session_analyse(EventFrame *frame);

/* NULL if the preference turns analysis off. */
const Analysis *session_analysis(void);
