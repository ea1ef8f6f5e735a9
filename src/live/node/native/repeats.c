/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repeats.h"

#include "etf/hash.h"

#include <stdatomic.h>
#include <string.h>

#define SLOTS 16384

/* Two servers may write one slot at once. A digest depends on its key, so a mixed pair fits neither
 * of them. */
static struct {
    _Atomic uint64_t key, digest;
} slots[SLOTS];

RepeatKey repeats_key(ERL_NIF_TERM local_pid, unsigned gaps)
{
    return etf_mix(etf_mix(0, local_pid), gaps);
}

/* Four sums that do not wait for each other are about four times as fast as one. */
uint64_t repeats_digest(RepeatKey key, const uint8_t *bytes, size_t size)
{
    uint64_t sums[4] = { key, size, 0, 0 }, words[4];
    for (size_t at = 0; at < size; at += sizeof words) {
        if (size - at >= sizeof words)
            memcpy(words, bytes + at, sizeof words);
        else
            memcpy(memset(words, 0, sizeof words), bytes + at, size - at);
        for (int i = 0; i < 4; i++)
            sums[i] = etf_mix(sums[i], words[i]);
    }
    return etf_mix(etf_mix(etf_mix(sums[0], sums[1]), sums[2]), sums[3]);
}

bool repeats_have_any(RepeatKey key)
{
    return atomic_load_explicit(&slots[key % SLOTS].key, memory_order_relaxed) == key;
}

bool repeats_have(RepeatKey key, uint64_t digest)
{
    return atomic_load_explicit(&slots[key % SLOTS].digest, memory_order_relaxed) == digest;
}

void repeats_note(RepeatKey key, uint64_t digest)
{
    atomic_store_explicit(&slots[key % SLOTS].key, key, memory_order_relaxed);
    atomic_store_explicit(&slots[key % SLOTS].digest, digest, memory_order_relaxed);
}
