/* Tells a trace from other files by its content. Looks into the framer and consumes nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/framer.h"

/* Whether a record stands at the very start. Reads only a few bytes of any other file. */
bool trace_starts_with_record(TraceFramer *framer);

/* Whether the end of a record, or zero fill, leads into a long unbroken run of records
 * within `reach` bytes. A capture that carries a trace in its packets has neither. */
bool trace_starts_inside_record(TraceFramer *framer, size_t reach);

/* Whether a few events follow a damaged start. For files that no other reader wants. */
bool trace_has_late_start(TraceFramer *framer);
