/* Builds a line of UTF-8 in a buffer that the caller owns, and never allocates. What does not fit
 * is cut on a character boundary and marked with "…". Later additions are then ignored, so callers
 * need not check for room.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <string.h>

#define TEXT_ELLIPSIS "…"

/* Bytes of a buffer that are kept for the ellipsis and the NUL. */
#define TEXT_RESERVE (sizeof TEXT_ELLIPSIS)

typedef struct {
    char *data; /* ends in a NUL only after text_string */
    size_t length;
    size_t room; /* bytes that may still be added; 0 once cut */
    bool cut;    /* something did not fit, and the ellipsis has been added */
} Text;

/* Declares an empty Text with room for `size` bytes. */
#define TEXT_ON_STACK(name, size)                                                                  \
    char name##_buffer[(size) + TEXT_RESERVE];                                                     \
    Text name = { .data = name##_buffer, .room = (size) }

/* Adds what fits of `bytes`, then the ellipsis. */
void text_cut(Text *text, const char *bytes, size_t size);

ETF_INLINE void text_add_bytes(Text *text, const void *bytes, size_t size)
{
    if (size > text->room) {
        text_cut(text, bytes, size);
        return;
    }
    memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->room -= size;
}

ETF_INLINE void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

ETF_INLINE void text_add_char(Text *text, char ascii)
{
    if (text->room == 0) {
        text_cut(text, "", 0);
        return;
    }
    text->room--;
    text->data[text->length++] = ascii;
}

/* Ends the text with a NUL and returns its buffer. */
static inline const char *text_string(Text *text)
{
    text->data[text->length] = '\0';
    return text->data;
}

void text_add_unichar(Text *text, uint32_t character);
void text_add_uint(Text *text, uint64_t number);
void text_add_int(Text *text, int64_t number);

/* Adds a duration in the unit that suits it: "49 µs", "171 ms", "2.50 s". Digits past the third are
 * dropped, not rounded, unless they are whole seconds. */
void text_add_duration(Text *text, int64_t nanoseconds);

/* How many columns of a terminal or a fixed font these bytes of UTF-8 take. */
size_t text_columns(const char *bytes, size_t size);

/* What is left of a width, and 0 if more than that is used. */
static inline size_t text_room_left(size_t width, size_t used)
{
    return width > used ? width - used : 0;
}

/* Adds the bytes, or as many as fit in `columns` together with an ellipsis. */
void text_add_fitted(Text *text, const char *bytes, size_t size, size_t columns);

/* Limits how much one piece of a line may take, so that more can follow it. The part writes into
 * the buffer of `text`, at its end, and is cut at `size` bytes. When the part is finished,
 * text_join makes it count as part of `text`. Leave `text` alone in between. */
Text text_part(const Text *text, size_t size);
void text_join(Text *text, const Text *part);
