/* Maps 64-bit hashes to ids. GHashTable would need an allocation for each such key, or lose half
 * of it on a 32-bit machine. Two things with the same hash are taken to be the same.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/hash.h"

#include <stddef.h>
#include <stdint.h>

typedef struct TableSlot TableSlot;

/* A zeroed Table is empty. */
typedef struct {
    TableSlot *slots;
    size_t mask; /* the number of slots, less one */
    size_t used; /* the number of keys */
} Table;

/* 0 if the key is not there. */
uint32_t table_get(const Table *table, uint64_t key);

/* Returns the id that the key had before. Setting 0 removes the key. */
uint32_t table_set(Table *table, uint64_t key, uint32_t id);

void table_clear(Table *table);

/* The key for two ids, in this order. */
static inline uint64_t key_of_pair(uint32_t first, uint32_t second)
{
    return etf_mix((uint64_t)first << 32 | second, 0);
}

/* The key for two ids, in either order. */
static inline uint64_t key_of_unordered_pair(uint32_t one, uint32_t other)
{
    return one < other ? key_of_pair(one, other) : key_of_pair(other, one);
}
