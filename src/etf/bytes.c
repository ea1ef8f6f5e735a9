/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/bytes.h"

#include <string.h>

/* How many starting places are tested at once. The compiler turns a loop of this fixed length into
 * a few vector instructions. */
#define BLOCK 32

/* Whether the needle's first, last and two middle bytes fit at any of a block's places. */
static bool could_start_in(const uint8_t *block, const uint8_t *needle, size_t length)
{
    const size_t left = (length - 1) / 2, right = length / 2, last = length - 1;
    uint8_t fits[BLOCK];
    uint64_t words[BLOCK / sizeof(uint64_t)];
    for (size_t i = 0; i < BLOCK; i++)
        fits[i] = (block[i] == needle[0]) & (block[i + left] == needle[left]) &
                  (block[i + right] == needle[right]) & (block[i + last] == needle[last]);
    memcpy(words, fits, sizeof words);
    return (words[0] | words[1] | words[2] | words[3]) != 0;
}

static bool starts_in(const uint8_t *bytes, size_t places, const uint8_t *needle, size_t length)
{
    for (size_t i = 0; i < places; i++) {
        if (bytes[i] == needle[0] && memcmp(bytes + i, needle, length) == 0)
            return true;
    }
    return false;
}

bool bytes_contain(const uint8_t *bytes, size_t size, const void *needle, size_t length)
{
    if (length == 0 || size < length)
        return length == 0;
    size_t places = size - length + 1;
    if (places < BLOCK)
        return starts_in(bytes, places, needle, length);
    for (size_t at = 0; at < places; at += BLOCK) {
        /* The last block overlaps the one before it, so that nothing is read past the end. */
        const uint8_t *block = bytes + (at + BLOCK <= places ? at : places - BLOCK);
        if (could_start_in(block, needle, length) && starts_in(block, BLOCK, needle, length))
            return true;
    }
    return false;
}
