/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "framing/window.h"

#include <glib.h>
#include <string.h>

#define USUAL_CAPACITY ((size_t)128 << 10)

void trace_window_clear(TraceWindow *window)
{
    g_clear_pointer(&window->buffer, g_free);
}

/* Moves the window to the front of the buffer, and resizes that so that at least half is free. The
 * cost of moving is thus in proportion to the bytes that are read. */
static void make_room(TraceWindow *window)
{
    if (window->start > 0)
        memmove(window->buffer, window->buffer + window->start, window->size);
    window->start = 0;
    size_t capacity = USUAL_CAPACITY;
    while (capacity < 2 * window->size)
        capacity *= 2;
    if (capacity != window->capacity)
        window->buffer = g_realloc(window->buffer, capacity);
    window->capacity = capacity;
}

void trace_window_grow(TraceWindow *window, size_t wanted)
{
    while (window->size < wanted && !window->ended) {
        if (window->start + window->size == window->capacity || window->size == 0)
            make_room(window);
        size_t filled = window->start + window->size, room = window->capacity - filled;
        size_t least = MIN(wanted - window->size, room);
        size_t most = MIN(room, MAX(least, USUAL_CAPACITY));
        size_t got = window->read(window->stream, window->buffer + filled, least, most);
        window->size += got;
        window->ended = got < least;
    }
}

size_t trace_window_read(void *data, uint8_t *into, size_t least, size_t most)
{
    TraceWindow *window = data;
    size_t total = MIN(window->size, most);
    if (total > 0) {
        memcpy(into, trace_window_bytes(window), total);
        trace_window_consume(window, total);
    }
    if (total < least && !window->ended) {
        size_t got = window->read(window->stream, into + total, least - total, most - total);
        window->offset += got;
        total += got;
        window->ended = total < least;
    }
    return total;
}

bool trace_window_has(TraceWindow *window, size_t offset, const char *magic)
{
    size_t size = strlen(magic);
    return trace_window_fill(window, offset + size) >= offset + size &&
           memcmp(trace_window_bytes(window) + offset, magic, size) == 0;
}
