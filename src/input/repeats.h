/* Finds inputs that are outputs of an earlier command on the others. One that is left in the folder
 * of its inputs would otherwise double every event the next time that the folder is read.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* Whether the first timed event of `file` is also in `other`: the same time, process and tag, and a
 * record of the same size, as it still is after redacting. Neither file may be in use. This reads
 * the files only if they are of one node and overlap in time. */
bool trace_starts_within(TraceFile *file, TraceFile *other);

/* Whether the file has more records of its node than the other `files` together, or later ones. It
 * must have a node. This reads each file of that node once. */
bool trace_has_news(TraceFile *file, const GPtrArray *files);
