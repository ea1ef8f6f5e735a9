/* Several sources as one. Each keeps its own order.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

/* Whether the times of these TraceSources can be compared; if not, the error says why.
 * With `aligned`, the user has shifted monotonic clocks to a common origin. */
bool trace_clocks_agree(const GPtrArray *sources, bool aligned, GError **error);

/* By time, or else one source after another. Takes the array. */
TraceSource *trace_merge(GPtrArray *sources, bool by_time);
