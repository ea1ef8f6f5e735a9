/* Says which dbg send each send probe stands for, though their clocks differ and probes get lost.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NOT_JOINED UINT32_MAX

typedef struct {
    int64_t ns;
    uint64_t recipient; /* a local pid's numbers; 0 for a name or a remote pid */
    uint64_t content;   /* for the caller */
    uint32_t send;      /* of a probe: the index of its send, or NOT_JOINED */
    bool by_order;      /* that index is certain, whatever the times say */
} AlignItem;

/* One sender's local or remote messages, as AlignItems in its own order. */
typedef struct {
    GArray *sends, *probes;
    bool remote; /* then the probe fires before the dbg event, and not after it */
} AlignLane;

/* Joins only what is certain, and returns how many those are.
 * `offset` is what to subtract from a probe's time to get the trace's. */
size_t trace_align(const GPtrArray *lanes, int64_t *offset);

/* After that: the send that the lane's probe of this time was joined to, or NULL. */
const AlignItem *trace_aligned_send(const AlignLane *lane, const AlignItem *probe);
