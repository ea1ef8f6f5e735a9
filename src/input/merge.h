/* Merges several sources of frames into one. The frames of each source keep their order, even where
 * their times step back.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

/* Whether the times of these TraceSources can be compared; if not, the error says why.
 * With `aligned`, the user has shifted monotonic clocks to a common origin. */
bool trace_clocks_agree(const GPtrArray *sources, bool aligned, GError **error);

/* Whether the first events of these TraceSources are of more than one node. */
bool trace_has_several_nodes(const GPtrArray *sources);

/* Interleaves these TraceSources by time, or without `by_time` gives one after another. It does not
 * check the clocks; call trace_clocks_agree first. Takes over the array, whose free function must
 * free the sources. */
TraceSource *trace_merge(GPtrArray *sources, bool by_time);
