/* Works out which dbg send each send probe stands for. The two logs share no identifier for a
 * message, their clocks differ, and probes get lost, so it goes by time, order and recipient. This
 * file knows nothing of terms or files; join.c supplies the items.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NOT_JOINED UINT32_MAX

/* One send, as either dbg or a probe saw it. */
typedef struct {
    int64_t ns;         /* on the clock of its own log */
    uint64_t recipient; /* stands for a local pid; 0 for a name or remote pid, and matches any */
    uint64_t content;   /* not used here; join.c keeps the place of a send's message in it */
    uint32_t send;      /* of a probe: the index of its send in the lane, or NOT_JOINED */
    bool by_order;      /* of a probe: order alone has made that index certain */
} AlignItem;

/* What one process sent to local recipients, or what it sent to remote ones. */
typedef struct {
    GArray *sends;  /* AlignItems from dbg, in order of time */
    GArray *probes; /* AlignItems from the probe log; trace_align sorts them */
    bool remote;    /* a remote send's probe fires before its dbg event, and a local one's after */
} AlignLane;

/* Sets `send` in each probe of these AlignLanes whose send is certain, and returns how many those
 * are. Stores in `offset` what to subtract from a probe's time to put it on the trace's clock. If
 * the logs do not seem to be of one run, returns 0 and leaves `offset` alone. */
size_t trace_align(const GPtrArray *lanes, int64_t *offset);

/* After trace_align: finds the lane's probe with the same time as `probe`, and returns the send
 * that it was joined to, or NULL. */
const AlignItem *trace_aligned_send(const AlignLane *lane, const AlignItem *probe);
