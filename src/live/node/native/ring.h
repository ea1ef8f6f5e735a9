/* A queue of trace records in a buffer of fixed size. Each record starts with the five bytes that
 * it has in a file: its kind, and then the size of its term or the number of dropped events.
 * The caller does the locking.
 *
 * A ring holds no pointer, and is sound after each single store. So another process can read one
 * whose writer has ended at any moment.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RECORD_HEADER_SIZE 5

enum {
    RECORD_OF_TERM,
    RECORD_OF_DROP,
};

/* A position counts all bytes that were ever put before it. */
typedef struct {
    size_t capacity;
    uint64_t base;  /* a position that lies at the start of the buffer, and is not after `taken` */
    uint64_t taken; /* the position of the oldest byte */
    uint64_t written; /* the position after the newest */
    uint8_t bytes[];
} Ring;

static inline size_t ring_used(const Ring *ring)
{
    return (size_t)(ring->written - ring->taken);
}

/* The ring must have room. */
void ring_put(Ring *ring, const uint8_t *records, size_t size);

/* The size of the fewest oldest records that take `wanted` bytes, or of all if they take less. */
size_t ring_measure(const Ring *ring, size_t wanted);

/* The ring must hold these bytes. */
void ring_copy(const Ring *ring, uint64_t position, uint8_t *into, size_t size);

/* Removes that many of the oldest bytes. */
void ring_remove(Ring *ring, size_t size);
