/* Turns the lines of a probe log into term records, so that everything else can treat it as a
 * trace. A record is {probe, Name, From, To, Details, Time}. A missing party is [], and Details is
 * a list of {Key, Integer | Binary}.
 *
 * The log names no node, so local pids get nonode@nohost, and remote ones a node named by the VM's
 * number for it. A line that cannot be read becomes a probe named `unreadable`, and a report of
 * lost events becomes a drop record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"
#include "framing/window.h"

#define PROBE_NODE "nonode@nohost"

/* Whether one of the first lines proves this to be a probe log. If so, gives that line's time.
 * Consumes nothing, and reads only a few bytes of a binary file. */
bool trace_starts_probe_log(TraceWindow *window, TraceTime *first_time);

/* The source borrows the window, which must outlive it. It sets no path, in itself or its
 * frames. */
TraceSource *trace_probe_source(TraceWindow *window);
