/* Takes a merge of several nodes apart again. Once their clocks are corrected, its frames are out
 * of order, and a merge keeps the order within each of its sources.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

/* Reads `source`, whose frames must all be sound records, to its end. Adds a TraceSource for each
 * of its nodes to `parts`. Those read from nameless temporary files, and borrow the source's
 * path. */
bool trace_split(TraceSource *source, GPtrArray *parts, GError **error);
