/* There are two methods, chosen by length.
 *
 * A long value is hashed with the key, and the hash seeds the pseudo-random bytes that replace it.
 * Two such values are very unlikely to get the same replacement.
 *
 * Short values are so few that random replacements would collide. Each is therefore read as a
 * number, and replaced by its successor in a secret ordering of all values of its length. That
 * never maps two values to one, nor any to itself. Printable ASCII has an ordering of its own, so
 * that it stays text.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/redact/scramble.h"

#include <glib.h>
#include <string.h>

#define FEISTEL_ROUNDS 10
#define PRINTABLES ('~' - ' ' + 1)

ScrambleKey scramble_new_key(void)
{
    /* GLib seeds a new generator with 128 bits from the operating system. */
    g_autoptr(GRand) random = g_rand_new();
    ScrambleKey key = { { 0 } };
    for (size_t i = 0; i < 4; i++)
        key.words[i / 2] = key.words[i / 2] << 32 | g_rand_int(random);
    return key;
}

static uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static void sip_rounds(uint64_t v[4], int rounds)
{
    while (rounds-- > 0) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

uint64_t scramble_hash(const ScrambleKey *key, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint64_t v[4] = { key->words[0] ^ UINT64_C(0x736f6d6570736575),
                      key->words[1] ^ UINT64_C(0x646f72616e646f6d),
                      key->words[0] ^ UINT64_C(0x6c7967656e657261),
                      key->words[1] ^ UINT64_C(0x7465646279746573) };
    for (size_t at = 0; at <= size; at += 8) {
        uint64_t word = size - at < 8 ? (uint64_t)size << 56 : 0;
        uint64_t little_endian = 0;
        memcpy(&little_endian, bytes + at, MIN(8, size - at));
        word |= GUINT64_FROM_LE(little_endian);
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xFF;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint64_t scramble_draw(const ScrambleKey *key, uint64_t seed, uint64_t index)
{
    const uint64_t pair[] = { seed, index };
    return scramble_hash(key, pair, sizeof pair);
}

/* A keyed permutation of the numbers below `count`, or its inverse. A Feistel network permutes a
 * range whose size is a power of four, and is applied again until the result is below `count` (this
 * is known as cycle walking). */
static uint64_t permute(const ScrambleKey *key, uint64_t number, uint64_t count, bool inverse)
{
    unsigned half_bits = 1;
    while (half_bits < 32 && count >> 2 * half_bits)
        half_bits++;
    uint64_t mask = (UINT64_C(1) << half_bits) - 1;
    do {
        uint64_t halves[] = { number & mask, number >> half_bits };
        for (unsigned step = 0; step < FEISTEL_ROUNDS; step++) {
            unsigned round = inverse ? FEISTEL_ROUNDS - 1 - step : step;
            halves[round % 2] ^=
                scramble_draw(key, count, halves[1 - round % 2] << 8 | round) & mask;
        }
        number = halves[1] << half_bits | halves[0];
    } while (number >= count);
    return number;
}

uint64_t scramble_number(const ScrambleKey *key, uint64_t number, uint64_t count)
{
    return permute(key, (permute(key, number, count, false) + 1) % count, count, true);
}

/* Reads the bytes as the digits of a number in `base`, where the byte `lowest` is zero, and
 * replaces that number. */
static void step_in_cycle(const ScrambleKey *key, uint8_t *bytes, size_t size, unsigned lowest,
                          unsigned base)
{
    uint64_t number = 0, count = 1;
    for (size_t i = size; i-- > 0; count *= base)
        number = number * base + (bytes[i] - lowest);
    number = scramble_number(key, number, count);
    for (size_t i = 0; i < size; i++, number /= base)
        bytes[i] = (uint8_t)(lowest + number % base);
}

static bool is_ascii_text(const uint8_t *bytes, size_t size)
{
    while (size > 0 && g_ascii_isprint(bytes[size - 1]))
        size--;
    return size == 0;
}

void scramble(const ScrambleKey *key, uint8_t *bytes, size_t size, bool is_text)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    if (size > SCRAMBLE_LONGEST_PERMUTED) {
        uint64_t seed = scramble_hash(key, bytes, size), random = 0;
        for (size_t i = 0; i < size; i++, random >>= 8) {
            if (i % 8 == 0)
                random = scramble_draw(key, seed, i);
            bytes[i] = is_text ? (uint8_t)letters[random % strlen(letters)] : (uint8_t)random;
        }
    } else if (is_ascii_text(bytes, size)) {
        step_in_cycle(key, bytes, size, ' ', PRINTABLES);
    } else {
        /* Results that are ASCII text are skipped, since the branch above gives those out. */
        do
            step_in_cycle(key, bytes, size, 0, 256);
        while (is_ascii_text(bytes, size));
    }
}
