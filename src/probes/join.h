/* Joins a probe log to the dbg trace of the same run. A joined probe is
 * {probe, Name, From, To, Details, {NanosecondsToItsSend, Message}, Time}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

typedef struct TraceJoin TraceJoin;

/* Reads both sources to their ends. NULL with an error if that fails. */
TraceJoin *trace_join_new(TraceSource *trace, TraceSource *probes, GError **error);
void trace_join_free(TraceJoin *join);

/* How many probes it joins. */
size_t trace_join_count(const TraceJoin *join);

/* Takes the join and a new source of the same probes, and gives those with the trace's node and
 * content. They get the trace's clock if any is joined. */
TraceSource *trace_join_source(TraceJoin *join, TraceSource *probes);
