/* Parses one line of a probe log, as our bpftrace and DTrace scripts or babeltrace2 print it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/probe.h"
#include "event/time.h"

typedef struct {
    enum {
        LINE_UNREADABLE,
        LINE_NOTHING,     /* empty, or a tool's greeting */
        LINE_CLOCK,       /* "#clock", which ties the time since boot to wall time */
        LINE_LOST,        /* a tool's report of lost events */
        LINE_LOST_IN_ALL, /* the sum of all losses, those reported before included */
        LINE_PROBE
    } kind;
    TraceTime time;  /* since boot, or for LTTng wall time */
    int64_t lost;    /* of a loss: how many events */
    int64_t wall_ns; /* LINE_CLOCK: the wall time at `time` */
    /* It is a clock line, an LTTng line or a probe that our scripts print. If such a line is
     * readable, it proves that the file is a probe log. */
    bool known;
    const char *name; /* of the probe */
    const char *from; /* the sender, or the process that the probe is about; may be NULL */
    const char *to;   /* the recipient or child; may be NULL */
    size_t detail_count;
    struct {
        const char *key, *value;
    } details[PROBE_MOST_DETAILS];
} ProbeLine;

/* `text` is one line without its line end. It is cut up in place, and `line` points into it. */
void probe_line_parse(ProbeLine *line, char *text);
