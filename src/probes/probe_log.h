/* Probe logs as term records: {probe, Name, From, To, Details, Time}.
 * A missing party is [], and Details is a list of {Key, Integer | Text}. The log names no node,
 * so local pids are of nonode@nohost, and remote ones of a node named by the VM's number for it.
 * A line that cannot be read is a probe named `unreadable`.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"
#include "framing/window.h"

#define PROBE_NODE "nonode@nohost"

/* Looks at the first lines, and consumes nothing. Reads only a few bytes of a binary file. */
bool trace_starts_probe_log(TraceWindow *window, TraceTime *first_time);

/* Borrows the window. */
TraceSource *trace_probe_source(TraceWindow *window);
