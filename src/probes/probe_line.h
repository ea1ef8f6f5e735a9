/* One line of a probe log, from our bpftrace and DTrace scripts or from babeltrace2.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/probe.h"
#include "event/time.h"

typedef struct {
    enum {
        LINE_UNREADABLE,
        LINE_NOTHING,
        LINE_CLOCK,
        LINE_LOST,
        LINE_PROBE
    } kind;
    TraceTime time; /* since boot, or wall time */
    int64_t number; /* of lost events, or the wall time of a clock line */
    bool known;     /* no other kind of file has such a line */
    const char *name, *from, *to;
    size_t detail_count;
    struct {
        const char *key, *value;
    } details[PROBE_MOST_DETAILS];
} ProbeLine;

/* Cuts `text`, which has no line end, into pieces that `line` then points to. */
void probe_line_parse(ProbeLine *line, char *text);
