/* Replaces bytes by others under a random key. Equal values stay equal, and different
 * ones different, which a map needs of its keys.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t words[2];
} ScrambleKey;

ScrambleKey scramble_new_key(void);

/* SipHash-2-4. GLib's HMAC would take a hundred times as long, for each short string. */
uint64_t scramble_hash(const ScrambleKey *key, const void *bytes, size_t size);

/* Text becomes ASCII text, and other bytes any bytes. */
void scramble(const ScrambleKey *key, uint8_t *bytes, size_t size, bool is_text);

/* The `index`th of an endless row of random numbers for `seed`. */
uint64_t scramble_draw(const ScrambleKey *key, uint64_t seed, uint64_t index);
