/* A line of UTF-8 in a buffer that the caller owns.
 * Never allocates. What does not fit is cut on a character boundary and marked with "…".
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TEXT_ELLIPSIS "…"

/* Bytes of a buffer that are kept for the ellipsis and the NUL. */
#define TEXT_RESERVE (sizeof TEXT_ELLIPSIS)

typedef struct {
    char *data;
    size_t length;
    size_t room; /* bytes that may still be added; 0 once cut */
    bool cut;
} Text;

/* Declares an empty Text with room for `size` bytes. */
#define TEXT_ON_STACK(name, size)                                                                  \
    char name##_buffer[(size) + TEXT_RESERVE];                                                     \
    Text name = { .data = name##_buffer, .room = (size) }

/* Adds what fits of `bytes`, then the ellipsis. */
void text_cut(Text *text, const char *bytes, size_t size);

static inline void text_add_bytes(Text *text, const void *bytes, size_t size)
{
    if (size > text->room) {
        text_cut(text, bytes, size);
        return;
    }
    memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->room -= size;
}

static inline void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(Text *text, char ascii)
{
    text_add_bytes(text, &ascii, 1);
}

static inline const char *text_string(Text *text)
{
    text->data[text->length] = '\0';
    return text->data;
}

void text_add_unichar(Text *text, uint32_t character);
void text_add_uint(Text *text, uint64_t number);
void text_add_int(Text *text, int64_t number);

/* Three significant digits or more, in the unit that suits: "49 µs", "171 ms", "2.50 s". */
void text_add_duration(Text *text, int64_t nanoseconds);

/* A part continues `text` but is cut at `size` bytes, so that more can follow it.
 * Leave `text` alone until the part is joined. */
Text text_part(const Text *text, size_t size);
void text_join(Text *text, const Text *part);
