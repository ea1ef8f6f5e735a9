/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ring.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

/* Keeps the compiler from making this store before earlier ones. */
static void publish(uint64_t *position, uint64_t value)
{
    atomic_signal_fence(memory_order_release);
    *position = value;
}

static size_t offset_of(const Ring *ring, uint64_t position)
{
    uint64_t offset = position - ring->base;
    return (size_t)(offset < ring->capacity ? offset : offset % ring->capacity);
}

/* How many of `size` bytes fit between an offset and the end of the buffer. */
static size_t before_wrap(const Ring *ring, size_t offset, size_t size)
{
    return size < ring->capacity - offset ? size : ring->capacity - offset;
}

void ring_put(Ring *ring, const uint8_t *records, size_t size)
{
    size_t offset = offset_of(ring, ring->written), first = before_wrap(ring, offset, size);
    memcpy(ring->bytes + offset, records, first);
    if (first < size)
        memcpy(ring->bytes, records + first, size - first);
    publish(&ring->written, ring->written + size);
}

size_t ring_measure(const Ring *ring, size_t wanted)
{
    if (ring_used(ring) <= wanted)
        return ring_used(ring);
    size_t size = 0;
    while (size < wanted) {
        uint8_t header[RECORD_HEADER_SIZE];
        size_t number = 0;
        ring_copy(ring, ring->taken + size, header, sizeof header);
        for (size_t i = 1; i < RECORD_HEADER_SIZE; i++)
            number = number << 8 | header[i];
        size += RECORD_HEADER_SIZE + (header[0] == RECORD_OF_TERM ? number : 0);
    }
    return size;
}

void ring_copy(const Ring *ring, uint64_t position, uint8_t *into, size_t size)
{
    size_t offset = offset_of(ring, position), first = before_wrap(ring, offset, size);
    memcpy(into, ring->bytes + offset, first);
    if (first < size)
        memcpy(into + first, ring->bytes, size - first);
}

void ring_remove(Ring *ring, size_t size)
{
    publish(&ring->taken, ring->taken + size);
    /* Starting over keeps a ring that is read in time in the cache, and its far end untouched. */
    bool is_empty = ring_used(ring) == 0;
    publish(&ring->base, ring->taken - (is_empty ? 0 : offset_of(ring, ring->taken)));
}
