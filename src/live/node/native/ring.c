/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ring.h"

#include <stdbool.h>
#include <string.h>

/* The offset of the byte that comes so many after the oldest. */
static size_t offset_of(const Ring *ring, size_t distance)
{
    size_t offset = ring->start + distance;
    return offset < ring->capacity ? offset : offset - ring->capacity;
}

/* How many of `size` bytes fit between an offset and the end of the buffer. */
static size_t before_wrap(const Ring *ring, size_t offset, size_t size)
{
    return size < ring->capacity - offset ? size : ring->capacity - offset;
}

void ring_put(Ring *ring, const uint8_t *records, size_t size)
{
    size_t offset = offset_of(ring, ring->used), first = before_wrap(ring, offset, size);
    memcpy(ring->bytes + offset, records, first);
    if (first < size)
        memcpy(ring->bytes, records + first, size - first);
    ring->used += size;
}

size_t ring_measure(const Ring *ring, size_t wanted)
{
    if (ring->used <= wanted)
        return ring->used;
    size_t size = 0;
    while (size < wanted) {
        size_t number = 0;
        for (size_t i = 1; i < RECORD_HEADER_SIZE; i++)
            number = number << 8 | ring->bytes[offset_of(ring, size + i)];
        bool has_term = ring->bytes[offset_of(ring, size)] == RECORD_OF_TERM;
        size += RECORD_HEADER_SIZE + (has_term ? number : 0);
    }
    return size;
}

void ring_take(Ring *ring, uint8_t *into, size_t size)
{
    size_t first = before_wrap(ring, ring->start, size);
    memcpy(into, ring->bytes + ring->start, first);
    memcpy(into + first, ring->bytes, size - first);
    ring->used -= size;
    /* Starting over keeps a ring that is read in time in the cache, and its far end untouched. */
    ring->start = ring->used > 0 ? offset_of(ring, size) : 0;
}
