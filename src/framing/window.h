/* A buffer that lets a reader look ahead in a stream before it consumes the bytes. It never seeks,
 * so it works on pipes. To make one, set `read` and `stream` and zero the rest.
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
    size_t capacity; /* of `buffer` */
    size_t start;    /* where the window begins in `buffer` */
    size_t size;     /* bytes that have been read and not yet consumed */
    uint64_t offset; /* of the window's first byte in the stream */
    bool ended;      /* the stream has no more bytes, though the window may */
} TraceWindow;

void trace_window_clear(TraceWindow *window);

/* The slow half of trace_window_fill, which is the one to call. */
void trace_window_grow(TraceWindow *window, size_t wanted);

/* Reads until the window holds `wanted` bytes, and returns its size. That can be more, and is less
 * only at the stream's end. Memory grows with the bytes that arrive, so a huge `wanted` is safe.
 * The bytes may move, which makes earlier pointers into the window invalid. */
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

/* Drops `size` bytes, which must be in the window, from its front. Pointers to them stay valid
 * until the next fill. */
static inline void trace_window_consume(TraceWindow *window, size_t size)
{
    window->start += size;
    window->size -= size;
    window->offset += size;
}

/* Reads and consumes what is in a window and after it, for a reader that has only looked ahead.
 * Its stream is the TraceWindow. */
TraceRead trace_window_read;

/* Whether the bytes of this string stand at `offset`. */
bool trace_window_has(TraceWindow *window, size_t offset, const char *magic);
