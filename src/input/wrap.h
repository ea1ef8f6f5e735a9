/* Wrap sets: one log as a ring of numbered files.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* Adds a source for each wrap set among these TraceFiles, and for each other one that is not empty.
 */
void trace_add_log_sources(GPtrArray *sources, const GPtrArray *logs);
