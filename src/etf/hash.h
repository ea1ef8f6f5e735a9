/* Hashes that are equal for equal terms, whatever their encoding or their maps' order.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

static inline uint64_t etf_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return (hash ^ hash >> 29) + 1;
}

uint64_t etf_hash_atom(EtfAtom atom);

typedef struct {
    /* Stands for an identifier's node and creation, so that the caller can equate two nodes. */
    uint64_t (*node)(void *data, const EtfIdentifier *id);
    void *data;
    bool met_reference; /* set, never cleared */
} EtfHasher;

/* Does not recurse. A faulty term is hashed up to its fault. */
uint64_t etf_hash(EtfHasher *hasher, EtfTerm term);
