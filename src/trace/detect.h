/* Tells a trace from other files by its content. Looks into the framer and consumes nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "trace/framer.h"
#include "trace/time.h"

/* Whether a record stands at the very start. Reads only a few bytes of any other file. */
bool trace_starts_with_record(TraceFramer *framer);

/* Whether events follow a damaged start, in a file that is no known archive. */
bool trace_has_late_start(TraceFramer *framer);

/* The time of the first record that has one, if that is near the start. */
TraceTime trace_first_time(TraceFramer *framer);
