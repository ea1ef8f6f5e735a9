/* A stretch of a stream that can be looked into before it is consumed. Never seeks.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads at least `least` bytes, unless the stream ends, and at most `most`. Returns how many. */
typedef size_t TraceRead(void *stream, uint8_t *into, size_t least, size_t most);

typedef struct {
    TraceRead *read;
    void *stream;
    uint8_t *buffer;
    size_t capacity, start, size;
    uint64_t offset; /* of the window's first byte in the stream */
    bool ended;
} TraceWindow;

void trace_window_clear(TraceWindow *window);
void trace_window_grow(TraceWindow *window, size_t wanted);

/* Returns the window's size: less than `wanted` only at the stream's end.
 * Memory follows the bytes that arrive, not `wanted`. The bytes may move. */
static inline size_t trace_window_fill(TraceWindow *window, size_t wanted)
{
    if (window->size < wanted)
        trace_window_grow(window, wanted);
    return window->size;
}

static inline const uint8_t *trace_window_bytes(const TraceWindow *window)
{
    return window->buffer + window->start;
}

/* The bytes stay where they are until the next fill. */
static inline void trace_window_consume(TraceWindow *window, size_t size)
{
    window->start += size;
    window->size -= size;
    window->offset += size;
}
