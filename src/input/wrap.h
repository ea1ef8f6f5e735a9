/* Finds wrap sets. dbg writes one log as a ring of numbered files, and ttb does so too.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* Sorts these TraceFiles into logs. Returns a new array with an array of files for each wrap set,
 * in the order of writing, and for each other file. Logs with only empty files are left out. */
GPtrArray *trace_group_logs(const GPtrArray *files);
