/* A queue of trace records in a buffer of fixed size. Each record starts with the five bytes that
 * it has in a file: its kind, and then the size of its term or the number of dropped events.
 * The caller does the locking.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RECORD_HEADER_SIZE 5

enum {
    RECORD_OF_TERM,
    RECORD_OF_DROP,
};

typedef struct {
    uint8_t *bytes;
    size_t capacity;
    size_t start; /* the offset of the oldest byte */
    size_t used;
} Ring;

/* The ring must have room. */
void ring_put(Ring *ring, const uint8_t *records, size_t size);

/* The size of the fewest oldest records that take `wanted` bytes, or of all if they take less. */
size_t ring_measure(const Ring *ring, size_t wanted);

/* Moves that many of the oldest bytes out. */
void ring_take(Ring *ring, uint8_t *into, size_t size);
