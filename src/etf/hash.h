/* Hashes terms by their value. Equal terms have equal hashes, even if different releases encoded
 * them or their maps list the entries in different orders. The hashes are not cryptographic.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

/* Folds one more value into a hash. The result depends on the order of the values. The value is
 * spread over all bits first, or a small change in it could undo a small change in the hash. */
static inline uint64_t etf_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value * UINT64_C(0xC2B2AE3D27D4EB4F)) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return (hash ^ hash >> 29) + 1;
}

/* An atom has the same hash in Latin-1 and in UTF-8. */
uint64_t etf_hash_atom(EtfAtom atom);

typedef struct {
    /* Required. Returns the number that is hashed in place of an identifier's node and creation. A
     * node's name can change during a trace, so the caller decides which nodes are the same. */
    uint64_t (*node)(void *data, const EtfIdentifier *id);
    void *data;         /* passed to `node` */
    bool met_reference; /* set when a hashed term holds a reference; only the caller clears it */
} EtfHasher;

/* Does not recurse. A faulty term is hashed up to its fault. */
uint64_t etf_hash(EtfHasher *hasher, EtfTerm term);

/* The same, but it leaves out the names of nodes, since a node's own changes when distribution
 * starts. */
uint64_t etf_hash_without_nodes(EtfTerm term);
