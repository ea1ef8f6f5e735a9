/* Recognises other forms in which people save trace events, so that a refusal can say what the
 * file is and what to do about it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/window.h"

/* A sentence for the user, or NULL if the stream is of no such form. Consumes nothing. */
const char *trace_foreign_format(TraceWindow *window);
