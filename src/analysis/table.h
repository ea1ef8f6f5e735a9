/* Maps 64-bit hashes to ids. GHashTable would need an allocation for each such key,
 * or lose half of it on a 32-bit machine. A zeroed Table is empty.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An index into one of the trackers' arrays; 0 is none. */
typedef uint32_t Id;

typedef struct TableSlot TableSlot;

typedef struct {
    TableSlot *slots;
    size_t mask, used;
} Table;

Id table_get(const Table *table, uint64_t key);

/* Setting 0 removes the key. Returns what it had before. */
Id table_set(Table *table, uint64_t key, Id id);

void table_clear(Table *table);
