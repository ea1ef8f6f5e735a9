/* Replaces bytes with others of the same length under a random key, for erltrace redact. Equal
 * values stay equal, so that they can still be followed through a trace. Different values stay
 * different, which the keys of a map must.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The size in bytes of the longest value that counts as short. */
#define SCRAMBLE_LONGEST_PERMUTED 7

typedef struct {
    uint64_t words[2];
} ScrambleKey;

ScrambleKey scramble_new_key(void);

/* A keyed hash, SipHash-2-4. GLib's HMAC would take a hundred times as long on short strings. */
uint64_t scramble_hash(const ScrambleKey *key, const void *bytes, size_t size);

/* Replaces the bytes in place. From eight bytes on, the result is printable ASCII if `is_text` is
 * set, and any bytes if not. A shorter value ignores `is_text`, and becomes printable ASCII exactly
 * if it was that before. */
void scramble(const ScrambleKey *key, uint8_t *bytes, size_t size, bool is_text);

/* The next number in a secret cyclic order of those below `count`. */
uint64_t scramble_number(const ScrambleKey *key, uint64_t number, uint64_t count);

/* Returns number `index` of an endless pseudo-random sequence that the key and `seed` determine. */
uint64_t scramble_draw(const ScrambleKey *key, uint64_t seed, uint64_t index);
