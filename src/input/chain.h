/* One log that is spread over several files, such as a wrap set, as a source of frames.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* Gives the frames of these TraceFiles, one file after another. Only one is open at a time.
 * Takes over the array, but only borrows the files in it. */
TraceSource *trace_files_source(GPtrArray *files);
