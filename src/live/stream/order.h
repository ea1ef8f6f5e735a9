/* Interleaves the nodes' entries by time as they arrive. Each node's keep their own order. Silence
 * from a node may mean that it is idle or that it is behind, so the others wait for it only so
 * long.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/stream/entry.h"

typedef struct TimeOrder TimeOrder;

TimeOrder *order_new(void);
void order_free(TimeOrder *order);

/* The nodes are numbered as they are added. */
void order_add_node(TimeOrder *order);

/* Nobody waits for this node any more. */
void order_end_node(TimeOrder *order, uint32_t node);

/* Takes over the entry. One without a time gets that of its node's previous one. */
void order_push(TimeOrder *order, Entry *entry, int64_t now_us);

/* The earliest entry, which the caller takes over. NULL if there is none, or it must still wait. */
Entry *order_pop(TimeOrder *order, int64_t now_us);

/* How many events came after later ones of other nodes had gone. */
uint64_t order_late_events(const TimeOrder *order);
