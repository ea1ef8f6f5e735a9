/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/hash.h"

#include "etf/reader.h"

#include <glib.h>
#include <string.h>

#define HIGH_BITS UINT64_C(0x8080808080808080)

/* Packs up to eight bytes into one word without a loop. Some bytes may be read twice, which does no
 * harm because the size is hashed too. */
static inline uint64_t short_word(const uint8_t *bytes, size_t size)
{
    if (size >= 4)
        return (uint64_t)etf_u32(bytes) << 32 | etf_u32(bytes + size - 4);
    return size > 0 ? (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1]
                    : 0;
}

/* Also ORs every byte into `all_bits`, from which the caller can tell whether all were ASCII. */
ETF_INLINE uint64_t hash_words(uint64_t hash, const uint8_t *bytes, size_t size, uint64_t *all_bits)
{
    /* The size is spread over all 64 bits, so that a difference in the first word's bytes cannot
     * simply cancel a difference in size. */
    hash += size * UINT64_C(0xA0761D6478BD642F);
    for (uint64_t word; size > sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = etf_mix(hash, word);
        *all_bits |= word;
    }
    *all_bits |= short_word(bytes, size);
    return etf_mix(hash, short_word(bytes, size));
}

static uint64_t hash_bytes(uint64_t hash, const uint8_t *bytes, size_t size)
{
    return hash_words(etf_mix(hash, 0), bytes, size, &(uint64_t){ 0 });
}

/* Beyond ASCII the two encodings differ, so a Latin-1 atom is hashed as its UTF-8 form. */
ETF_NOT_INLINE static uint64_t hash_latin1(EtfAtom atom)
{
    g_autoptr(GString) utf8 = g_string_new(NULL);
    for (uint32_t i = 0; i < atom.size; i++)
        g_string_append_unichar(utf8, atom.bytes[i]);
    return hash_words(0, (const uint8_t *)utf8->str, utf8->len, &(uint64_t){ 0 });
}

uint64_t etf_hash_atom(EtfAtom atom)
{
    uint64_t all_bits = 0, hash = hash_words(0, atom.bytes, atom.size, &all_bits);
    return atom.latin1 && (all_bits & HIGH_BITS) ? hash_latin1(atom) : hash;
}

static uint64_t add_head(uint64_t hash, EtfKind kind, uint64_t count)
{
    return etf_mix(hash + kind, count);
}

/* A list of bytes has two encodings. This gives the compact one the hash of the general one. */
static uint64_t add_byte_list(uint64_t hash, const EtfToken *token)
{
    if (token->count > 0)
        hash = add_head(hash, ETF_LIST, token->count);
    for (uint32_t i = 0; i < token->count; i++)
        hash = add_head(hash, ETF_INTEGER, token->data.bytes[i]);
    return add_head(hash, ETF_NIL, 0);
}

static uint64_t add_token(EtfHasher *hasher, uint64_t hash, const EtfToken *token)
{
    uint64_t value = token->count;
    switch (token->kind) {
    case ETF_INTEGER:
    case ETF_FLOAT: /* the union lets `integer` read the float's bits */
        value = (uint64_t)token->integer;
        break;
    case ETF_ATOM:
        value = etf_hash_atom(token->atom);
        break;
    case ETF_BIGNUM:
        value = hash_bytes(token->data.negative, token->data.bytes, token->count);
        break;
    case ETF_BINARY:
        value = hash_bytes(token->data.last_bits, token->data.bytes, token->count);
        break;
    case ETF_BYTE_LIST:
        return add_byte_list(hash, token);
    case ETF_PID:
    case ETF_PORT:
        value = etf_mix(hasher->node(hasher->data, &token->id) << 32 | token->id.serial, 0) ^
                token->id.number;
        break;
    case ETF_REF:
        hasher->met_reference = true;
        value = hash_bytes(hasher->node(hasher->data, &token->id), token->id.words,
                           4 * (size_t)token->count);
        break;
    case ETF_FUN:
        value = etf_mix(etf_mix(etf_hash_atom(token->fun.module), (uint64_t)token->fun.index),
                        (uint64_t)token->fun.hash);
        break;
    case ETF_EXPORT:
        value = etf_mix(etf_hash_atom(token->fun.module) + (uint64_t)token->fun.arity,
                        etf_hash_atom(token->fun.name));
        break;
    case ETF_RECORD:
        value = etf_mix(etf_hash_atom(token->record.module) + token->count,
                        etf_hash_atom(token->record.name));
        break;
    default:
        break;
    }
    return add_head(hash, token->kind, value);
}

/* A map whose entries are being hashed. Each entry is hashed by itself and the hashes are added up,
 * so their order does not matter. */
typedef struct {
    uint64_t outer;     /* the hash of everything up to and including the map's head */
    uint64_t sum;       /* of the hashes of the finished entries */
    uint64_t entry_end; /* the reader's `terms_owed` once the current entry has been read */
    uint64_t map_end;   /* the same for the last entry */
} OpenMap;

/* Maps that nest deeper than this are tracked on the heap. */
#define USUAL_MAP_DEPTH 8

uint64_t etf_hash(EtfHasher *hasher, EtfTerm term)
{
    OpenMap usual[USUAL_MAP_DEPTH], *maps = usual;
    size_t depth = 0, capacity = USUAL_MAP_DEPTH;
    EtfReader reader = etf_reader(term);
    uint64_t hash = 0;
    for (EtfToken token; etf_next(&reader, &token);) {
        hash = add_token(hasher, hash, &token);
        if (token.kind == ETF_MAP && token.count > 0) {
            if (depth == capacity) {
                capacity *= 2;
                maps = maps == usual ? memcpy(g_new(OpenMap, capacity), usual, sizeof usual)
                                     : g_renew(OpenMap, maps, capacity);
            }
            maps[depth++] =
                (OpenMap){ hash, 0, reader.terms_owed - 2, reader.terms_owed - token.children };
            hash = 0;
        }
        while (depth > 0 && reader.terms_owed == maps[depth - 1].entry_end) {
            OpenMap *map = &maps[depth - 1];
            bool last = map->entry_end == map->map_end;
            map->sum += hash;
            map->entry_end -= 2;
            hash = last ? etf_mix(map->outer, map->sum) : 0;
            depth -= last;
        }
    }
    if (maps != usual)
        g_free(maps);
    return hash;
}

static uint64_t ignore_node(void *data G_GNUC_UNUSED, const EtfIdentifier *id G_GNUC_UNUSED)
{
    return 0;
}

uint64_t etf_hash_without_nodes(EtfTerm term)
{
    return etf_hash(&(EtfHasher){ .node = ignore_node }, term);
}
