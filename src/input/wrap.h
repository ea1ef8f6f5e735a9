/* Recognises wrap sets, in which dbg writes one log as a ring of numbered files.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* Appends to `sources` one TraceSource for each wrap set among these TraceFiles, and one for each
 * other file that is not empty. The sources borrow the files. */
void trace_add_log_sources(GPtrArray *sources, const GPtrArray *logs);
