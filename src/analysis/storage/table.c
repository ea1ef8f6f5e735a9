/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/storage/table.h"

#include <glib.h>

#define FIRST_SIZE 64

/* Open addressing with linear probing. The key is in halves to keep a slot at 12 bytes. */
struct TableSlot {
    uint32_t low, high;
    uint32_t id;
};

static TableSlot *find(const Table *table, uint32_t low, uint32_t high)
{
    size_t at = low & table->mask;
    while (table->slots[at].id && (table->slots[at].low != low || table->slots[at].high != high))
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

uint32_t table_get(const Table *table, uint64_t key)
{
    return table->used ? find(table, (uint32_t)key, (uint32_t)(key >> 32))->id : 0;
}

static void grow(Table *table)
{
    TableSlot *old = table->slots;
    size_t old_size = old ? table->mask + 1 : 0, size = MAX(2 * old_size, FIRST_SIZE);
    table->slots = g_new0(TableSlot, size);
    table->mask = size - 1;
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].id)
            *find(table, old[i].low, old[i].high) = old[i];
    }
    g_free(old);
}

/* Moves later keys back into the hole, so that no search stops short of them. */
static void vacate(Table *table, size_t hole)
{
    for (size_t at = (hole + 1) & table->mask; table->slots[at].id; at = (at + 1) & table->mask) {
        if (((at - table->slots[at].low) & table->mask) >= ((at - hole) & table->mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole].id = 0;
    table->used--;
}

uint32_t table_set(Table *table, uint64_t key, uint32_t id)
{
    if (4 * table->used >= 3 * table->mask)
        grow(table);
    TableSlot *slot = find(table, (uint32_t)key, (uint32_t)(key >> 32));
    uint32_t before = slot->id;
    if (id) {
        *slot = (TableSlot){ (uint32_t)key, (uint32_t)(key >> 32), id };
        table->used += !before;
    } else if (before) {
        vacate(table, (size_t)(slot - table->slots));
    }
    return before;
}

void table_clear(Table *table)
{
    g_free(table->slots);
    *table = (Table){ 0 };
}
