/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/order.h"

#define PATIENCE_US (2 * G_USEC_PER_SEC)
#define MOST_WEIGHT ((size_t)64 << 20)

/* A snapshot or a sample can overtake its node's events on the way. It gets this much of a head
 * start, so that it does not keep those behind later events of other nodes. */
#define HEAD_START_NS 250000000

typedef struct {
    GQueue entries;
    int64_t latest_ns; /* of the entry that was pushed last */
    int64_t passed_ns; /* the others have gone on to this time without it */
    bool ended;
} Lane;

struct TimeOrder {
    GPtrArray *lanes;
    size_t weight; /* of all entries */
    uint64_t late_events;
};

static void free_lane(void *lane)
{
    g_queue_clear_full(&((Lane *)lane)->entries, g_free);
    g_free(lane);
}

TimeOrder *order_new(void)
{
    TimeOrder *order = g_new0(TimeOrder, 1);
    order->lanes = g_ptr_array_new_with_free_func(free_lane);
    return order;
}

void order_free(TimeOrder *order)
{
    g_ptr_array_unref(order->lanes);
    g_free(order);
}

static Lane *lane_at(const TimeOrder *order, guint node)
{
    return order->lanes->pdata[node];
}

void order_add_node(TimeOrder *order)
{
    g_ptr_array_add(order->lanes, g_new0(Lane, 1));
}

void order_end_node(TimeOrder *order, uint32_t node)
{
    lane_at(order, node)->ended = true;
}

void order_push(TimeOrder *order, Entry *entry, int64_t now_us)
{
    Lane *lane = lane_at(order, entry->node);
    if (entry->ns == 0)
        entry->ns = lane->latest_ns;
    entry->arrived_us = now_us;
    lane->latest_ns = entry->ns;
    order->late_events +=
        trace_counts_as(entry->kind) == COUNTS_AS_EVENT && entry->ns < lane->passed_ns;
    order->weight += entry_weight(entry);
    g_queue_push_tail(&lane->entries, entry);
}

static int64_t place_of(const Entry *entry)
{
    return entry->is_traced ? entry->ns : entry->ns - HEAD_START_NS;
}

Entry *order_pop(TimeOrder *order, int64_t now_us)
{
    Entry *earliest = NULL;
    bool one_is_silent = false, is_overdue = order->weight > MOST_WEIGHT;
    for (guint i = 0; i < order->lanes->len; i++) {
        Entry *head = g_queue_peek_head(&lane_at(order, i)->entries);
        one_is_silent |= !head && !lane_at(order, i)->ended;
        is_overdue |= head && now_us - head->arrived_us > PATIENCE_US;
        if (head && (!earliest || place_of(head) < place_of(earliest)))
            earliest = head;
    }
    if (!earliest || (one_is_silent && !is_overdue))
        return NULL;
    for (guint i = 0; i < order->lanes->len && one_is_silent; i++) {
        if (g_queue_is_empty(&lane_at(order, i)->entries))
            lane_at(order, i)->passed_ns = place_of(earliest);
    }
    order->weight -= entry_weight(earliest);
    return g_queue_pop_head(&lane_at(order, earliest->node)->entries);
}

uint64_t order_late_events(const TimeOrder *order)
{
    return order->late_events;
}
