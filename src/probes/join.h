/* Joins a probe log to the dbg trace of the same run, so that each send probe carries the message
 * that was sent. A joined probe is the record {probe, Name, From, To, Details,
 * {NanosecondsToItsSend, Message}, Time}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

typedef struct TraceJoin TraceJoin;

/* Reads both sources to their ends and works out the joins. The caller still owns the sources.
 * Returns NULL with an error if reading them, or writing a temporary file, fails. */
TraceJoin *trace_join_new(TraceSource *trace, TraceSource *probes, GError **error);
void trace_join_free(TraceJoin *join);

/* How many probes were joined. It is 0 if the two logs do not seem to be of one run. */
size_t trace_join_count(const TraceJoin *join);

/* Returns a source of the log's probes, with the trace's node in their pids and a message in each
 * one that was joined. If any was, all are moved to the trace's clock. `probes` must be a new
 * source of the same log. The result owns both arguments, so free only the result. */
TraceSource *trace_join_source(TraceJoin *join, TraceSource *probes);
