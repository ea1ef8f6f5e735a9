/* Nearly every token is "plain": its first bytes give its size, and it is sound if only it fits.
 * Every record is walked several times, so those are read here, and all others by checked.c.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/checked.h"

#include <glib.h>

/* What follows the node's name in a pid: its number, serial and creation. */
#define PID_NUMBERS_SIZE 12

const uint16_t etf_kinds_of_tag[256] = {
    [TAG_SMALL_INTEGER_EXT] = 1 << ETF_INTEGER,
    [TAG_INTEGER_EXT] = 1 << ETF_INTEGER,
    [TAG_SMALL_BIG_EXT] = 1 << ETF_INTEGER | 1 << ETF_BIGNUM,
    [TAG_LARGE_BIG_EXT] = 1 << ETF_INTEGER | 1 << ETF_BIGNUM,
    [TAG_NEW_FLOAT_EXT] = 1 << ETF_FLOAT,
    [TAG_FLOAT_EXT] = 1 << ETF_FLOAT,
    [TAG_ATOM_EXT] = 1 << ETF_ATOM,
    [TAG_SMALL_ATOM_EXT] = 1 << ETF_ATOM,
    [TAG_ATOM_UTF8_EXT] = 1 << ETF_ATOM,
    [TAG_SMALL_ATOM_UTF8_EXT] = 1 << ETF_ATOM,
    [TAG_PID_EXT] = 1 << ETF_PID,
    [TAG_NEW_PID_EXT] = 1 << ETF_PID,
    [TAG_PORT_EXT] = 1 << ETF_PORT,
    [TAG_NEW_PORT_EXT] = 1 << ETF_PORT,
    [TAG_V4_PORT_EXT] = 1 << ETF_PORT,
    [TAG_REFERENCE_EXT] = 1 << ETF_REF,
    [TAG_NEW_REFERENCE_EXT] = 1 << ETF_REF,
    [TAG_NEWER_REFERENCE_EXT] = 1 << ETF_REF,
    [TAG_BINARY_EXT] = 1 << ETF_BINARY,
    [TAG_BIT_BINARY_EXT] = 1 << ETF_BINARY,
    [TAG_NIL_EXT] = 1 << ETF_NIL,
    [TAG_STRING_EXT] = 1 << ETF_BYTE_LIST,
    [TAG_LIST_EXT] = 1 << ETF_LIST,
    [TAG_SMALL_TUPLE_EXT] = 1 << ETF_TUPLE,
    [TAG_LARGE_TUPLE_EXT] = 1 << ETF_TUPLE,
    [TAG_MAP_EXT] = 1 << ETF_MAP,
    [TAG_RECORD_EXT] = 1 << ETF_RECORD,
    [TAG_NEW_FUN_EXT] = 1 << ETF_FUN,
    [TAG_FUN_EXT] = 1 << ETF_FUN,
    [TAG_EXPORT_EXT] = 1 << ETF_EXPORT,
};

/* A node's name in one of the two encodings that releases use for it. For any other, `bytes` is
 * NULL. Three bytes must be readable, and the caller checks that the rest fits. */
ETF_INLINE EtfAtom plain_node(const uint8_t *at)
{
    if (at[0] == TAG_ATOM_EXT)
        return (EtfAtom){ at + 3, etf_u16(at + 1), true };
    return (EtfAtom){ at[0] == TAG_SMALL_ATOM_UTF8_EXT ? at + 2 : NULL, at[1], false };
}

/* Reads the head of a plain token, and returns the token's size. Returns 0 for any other. The head
 * must fit in the bytes that are `left`. A count of children that they could not hold is not plain.
 */
ETF_INLINE uint64_t read_plain_head(const uint8_t *at, uint64_t left, EtfToken *token)
{
    token->children = token->count = 0;
    switch (at[0]) {
    case TAG_SMALL_INTEGER_EXT:
        token->kind = ETF_INTEGER;
        token->integer = at[1];
        return 2;
    case TAG_INTEGER_EXT:
        token->kind = ETF_INTEGER;
        token->integer = (int32_t)etf_u32(at + 1);
        return 5;
    case TAG_SMALL_ATOM_UTF8_EXT:
        token->kind = ETF_ATOM;
        token->atom = (EtfAtom){ at + 2, at[1], false };
        return 2 + (uint64_t)token->atom.size;
    case TAG_ATOM_EXT:
        token->kind = ETF_ATOM;
        token->atom = (EtfAtom){ at + 3, etf_u16(at + 1), true };
        return 3 + (uint64_t)token->atom.size;
    case TAG_SMALL_TUPLE_EXT:
        token->kind = ETF_TUPLE;
        token->children = token->count = at[1];
        return 2;
    case TAG_NIL_EXT:
        token->kind = ETF_NIL;
        return 1;
    case TAG_STRING_EXT:
        token->kind = ETF_BYTE_LIST;
        token->count = etf_u16(at + 1);
        token->data.bytes = at + 3;
        token->data.last_bits = 8;
        return 3 + (uint64_t)token->count;
    case TAG_BINARY_EXT:
        token->kind = ETF_BINARY;
        token->count = etf_u32(at + 1);
        token->data.bytes = at + 5;
        token->data.last_bits = 8;
        return 5 + (uint64_t)token->count;
    case TAG_LIST_EXT:
        token->kind = ETF_LIST;
        token->count = etf_u32(at + 1);
        token->children = (uint64_t)token->count + 1;
        return token->children < left ? 5 : 0;
    case TAG_MAP_EXT:
        token->kind = ETF_MAP;
        token->count = etf_u32(at + 1);
        token->children = 2 * (uint64_t)token->count;
        return token->children < left ? 5 : 0;
    case TAG_NEW_PID_EXT:
        token->kind = ETF_PID;
        token->id.node = plain_node(at + 1);
        if (!token->id.node.bytes)
            return 0;
        return (uint64_t)(token->id.node.bytes - at) + token->id.node.size + PID_NUMBERS_SIZE;
    case TAG_NEWER_REFERENCE_EXT:
        if (left == ETF_HEAD_SIZE)
            return 0;
        token->kind = ETF_REF;
        token->count = etf_u16(at + 1);
        token->id.node = plain_node(at + 3);
        if (!token->id.node.bytes)
            return 0;
        /* The creation comes before the words, and is as long as one. */
        return (uint64_t)(token->id.node.bytes - at) + token->id.node.size + 4 * (token->count + 1);
    default:
        return 0;
    }
}

/* Terms often end with one of these, whose head can be read from fewer bytes. */
ETF_INLINE bool has_short_head(const uint8_t *at, uint64_t left)
{
    return (left >= 1 && at[0] == TAG_NIL_EXT) ||
           (left >= 2 && (at[0] == TAG_SMALL_INTEGER_EXT || at[0] == TAG_SMALL_ATOM_UTF8_EXT));
}

/* The size of the token if it is plain and fits. Else 0. */
ETF_INLINE uint64_t read_if_plain(const uint8_t *at, const uint8_t *end, EtfToken *token)
{
    uint64_t left = (uint64_t)(end - at);
    if (G_UNLIKELY(left < ETF_HEAD_SIZE) && !has_short_head(at, left))
        return 0;
    uint64_t size = read_plain_head(at, left, token);
    return G_LIKELY(size <= left) ? size : 0;
}

EtfOutcome etf_read_token(const uint8_t *at, const uint8_t *end, EtfToken *token)
{
    uint64_t size = read_if_plain(at, end, token);
    if (G_UNLIKELY(size == 0))
        return etf_read_checked(at, end, token);
    if (token->kind == ETF_PID) {
        const uint8_t *numbers = at + size - PID_NUMBERS_SIZE;
        token->id.number = etf_u32(numbers);
        token->id.serial = etf_u32(numbers + 4);
        token->id.creation = etf_u32(numbers + 8);
    } else if (token->kind == ETF_REF) {
        token->id.words = at + size - 4 * (size_t)token->count;
        token->id.creation = etf_u32(token->id.words - 4);
    }
    token->start = at;
    token->end = at + size;
    return (EtfOutcome){ ETF_OK, 0 };
}

/* Passes over tokens for as long as they are plain. Since nothing looks at the token, the compiler
 * keeps only the code that finds sizes. */
ETF_INLINE void skip_plain(EtfReader *reader, uint64_t terms_left)
{
    const uint8_t *at = reader->at, *end = reader->end;
    uint64_t owed = reader->terms_owed, size;
    for (EtfToken token; owed > terms_left && (size = read_if_plain(at, end, &token)); at += size)
        owed += token.children - 1;
    reader->at = at;
    reader->terms_owed = owed;
}

ETF_NOT_INLINE static bool skip_any(EtfReader *reader, uint64_t terms_left)
{
    for (EtfToken token; reader->terms_owed > terms_left && etf_next(reader, &token);)
        skip_plain(reader, terms_left);
    return reader->status == ETF_OK;
}

bool etf_skip_until(EtfReader *reader, uint64_t terms_left)
{
    if (reader->status != ETF_OK)
        return false;
    skip_plain(reader, terms_left);
    return reader->terms_owed <= terms_left || skip_any(reader, terms_left);
}

size_t etf_split(EtfReader *reader, EtfTerm *terms, size_t count)
{
    size_t done = 0;
    for (; done < count && reader->terms_owed > 0 && reader->status == ETF_OK; done++) {
        uint64_t terms_left = reader->terms_owed - 1;
        terms[done].start = reader->at;
        skip_plain(reader, terms_left);
        bool is_whole = reader->terms_owed <= terms_left || skip_any(reader, terms_left);
        terms[done].end = is_whole ? reader->at : reader->end;
    }
    return done;
}

EtfTerm etf_skip_term(EtfReader *reader)
{
    const uint8_t *start = reader->at;
    if (reader->terms_owed == 0 || reader->status != ETF_OK)
        return (EtfTerm){ 0 };
    bool whole = etf_skip_until(reader, reader->terms_owed - 1);
    return (EtfTerm){ start, whole ? reader->at : reader->end };
}

bool etf_cut_token(const EtfReader *reader, EtfToken *token)
{
    size_t left = (size_t)(reader->end - reader->at);
    if (reader->status != ETF_TRUNCATED || left == 0)
        return false;
    bool binary = reader->at[0] == TAG_BINARY_EXT;
    size_t head = binary ? 5 : 3;
    if ((!binary && reader->at[0] != TAG_STRING_EXT) || left <= head)
        return false;
    *token = (EtfToken){
        .kind = binary ? ETF_BINARY : ETF_BYTE_LIST,
        .count = (uint32_t)(left - head),
        .start = reader->at,
        .end = reader->end,
        .data = { .bytes = reader->at + head, .last_bits = 8 },
    };
    return true;
}

const char *etf_status_text(EtfStatus status)
{
    static const char *const texts[] = {
        [ETF_OK] = "no fault",
        [ETF_TRUNCATED] = "a length or count runs past the end",
        [ETF_UNKNOWN_TAG] = "unknown type byte",
        [ETF_BAD_PART] = "a part of an identifier, fun or record has the wrong type",
        [ETF_BAD_FLOAT] = "a float is not a finite number",
        [ETF_BAD_BIT_COUNT] = "a bitstring has an impossible bit count",
        [ETF_BAD_VERSION] = "the version byte 131 is missing",
        [ETF_BAD_COMPRESSION] = "the compressed data is corrupt or not of the stated size",
        [ETF_TOO_LARGE] = "the term inflates past the size limit",
        [ETF_TRAILING_BYTES] = "more bytes follow the term",
    };
    return texts[status];
}
