/* Reads a token of any encoding, and checks each of its parts. This is the whole format: reader.h
 * and reader.c only add shortcuts for the usual tokens.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/checked.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define TEXT_FLOAT_SIZE 31
#define FUN_HASH_SIZE 16

/* Reads within one token. A failure sticks and later reads give zero, so that
 * a token's parts can be read in a row and checked once. */
typedef struct {
    const uint8_t *at, *end;
    EtfStatus status;
    uint64_t wanted; /* the size of the read that did not fit */
} Cursor;

static inline void fail(Cursor *cursor, EtfStatus status)
{
    if (cursor->status == ETF_OK)
        cursor->status = status;
    cursor->end = cursor->at;
}

static inline const uint8_t *take(Cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor->at;
    if (G_UNLIKELY(size > (uint64_t)(cursor->end - bytes))) {
        if (cursor->status == ETF_OK)
            cursor->wanted = size;
        fail(cursor, ETF_TRUNCATED);
        return NULL;
    }
    cursor->at += size;
    return bytes;
}

static inline uint32_t take_uint(Cursor *cursor, unsigned size)
{
    const uint8_t *at = take(cursor, size);
    if (!at)
        return 0;
    return size == 1 ? at[0] : size == 2 ? etf_u16(at) : etf_u32(at);
}

/* Reads an atom whose tag byte has been read already. */
static inline EtfAtom take_atom_after(Cursor *cursor, uint32_t tag)
{
    EtfAtom atom = { .latin1 = tag == TAG_ATOM_EXT || tag == TAG_SMALL_ATOM_EXT };
    if (tag == TAG_ATOM_EXT || tag == TAG_ATOM_UTF8_EXT)
        atom.size = take_uint(cursor, 2);
    else if (tag == TAG_SMALL_ATOM_EXT || tag == TAG_SMALL_ATOM_UTF8_EXT)
        atom.size = take_uint(cursor, 1);
    else
        fail(cursor, ETF_BAD_PART);
    atom.bytes = take(cursor, atom.size);
    return atom;
}

static inline EtfAtom take_atom(Cursor *cursor)
{
    return take_atom_after(cursor, take_uint(cursor, 1));
}

/* The local format has [] in place of the writer's own node name. */
static inline EtfAtom take_node(Cursor *cursor)
{
    uint32_t tag = take_uint(cursor, 1);
    return tag == TAG_NIL_EXT ? (EtfAtom){ 0 } : take_atom_after(cursor, tag);
}

static inline int64_t take_integer(Cursor *cursor)
{
    uint32_t tag = take_uint(cursor, 1);
    if (tag == TAG_SMALL_INTEGER_EXT)
        return take_uint(cursor, 1);
    if (tag != TAG_INTEGER_EXT)
        fail(cursor, ETF_BAD_PART);
    return (int32_t)take_uint(cursor, 4);
}

static inline void take_pid(Cursor *cursor, uint32_t tag, EtfIdentifier *id)
{
    id->node = take_node(cursor);
    id->number = take_uint(cursor, 4);
    id->serial = take_uint(cursor, 4);
    id->creation = take_uint(cursor, tag == TAG_PID_EXT ? 1 : 4);
}

static inline void take_port(Cursor *cursor, uint32_t tag, EtfIdentifier *id)
{
    id->node = take_node(cursor);
    id->number = take_uint(cursor, 4);
    if (tag == TAG_V4_PORT_EXT)
        id->number = id->number << 32 | take_uint(cursor, 4);
    id->serial = 0;
    id->creation = take_uint(cursor, tag == TAG_PORT_EXT ? 1 : 4);
}

static inline void take_reference(Cursor *cursor, uint32_t tag, EtfToken *token)
{
    bool oldest = tag == TAG_REFERENCE_EXT;
    token->count = oldest ? 1 : take_uint(cursor, 2);
    token->id.node = take_node(cursor);
    if (oldest)
        token->id.words = take(cursor, 4);
    token->id.creation = take_uint(cursor, tag == TAG_NEWER_REFERENCE_EXT ? 4 : 1);
    if (!oldest)
        token->id.words = take(cursor, 4 * (uint64_t)token->count);
}

static inline void take_data(Cursor *cursor, EtfToken *token, EtfKind kind, unsigned length_size)
{
    token->kind = kind;
    token->count = take_uint(cursor, length_size);
    token->data.last_bits = 8;
    token->data.bytes = take(cursor, token->count);
}

static inline void take_bitstring(Cursor *cursor, EtfToken *token)
{
    token->kind = ETF_BINARY;
    token->count = take_uint(cursor, 4);
    uint32_t bits = take_uint(cursor, 1);
    if (bits > 8 || (bits == 0) != (token->count == 0))
        fail(cursor, ETF_BAD_BIT_COUNT);
    token->data.last_bits = bits > 0 ? (uint8_t)bits : 8;
    token->data.bytes = take(cursor, token->count);
}

/* A value that fits int64_t becomes an ETF_INTEGER, as monotonic timestamps do. */
static inline void take_big(Cursor *cursor, EtfToken *token, unsigned length_size)
{
    uint32_t size = take_uint(cursor, length_size);
    bool negative = take_uint(cursor, 1) != 0;
    const uint8_t *bytes = take(cursor, size);
    if (!bytes)
        return;
    while (size > 0 && bytes[size - 1] == 0)
        size--;
    uint64_t magnitude = 0;
    for (uint32_t i = MIN(size, 8); i-- > 0;)
        magnitude = magnitude << 8 | bytes[i];
    if (size <= 8 && magnitude <= (uint64_t)INT64_MAX + negative) {
        token->kind = ETF_INTEGER;
        token->integer = (int64_t)(negative ? 0 - magnitude : magnitude);
        return;
    }
    token->kind = ETF_BIGNUM;
    token->count = size;
    token->data.bytes = bytes;
    token->data.negative = negative;
}

/* NAN if the text is not a number. */
static double parse_text_float(const uint8_t *bytes)
{
    char text[TEXT_FLOAT_SIZE + 1] = { 0 }, *rest;
    memcpy(text, bytes, TEXT_FLOAT_SIZE);
    double real = g_ascii_strtod(text, &rest);
    return rest > text && *rest == '\0' ? real : NAN;
}

static inline void take_float(Cursor *cursor, uint32_t tag, EtfToken *token)
{
    const uint8_t *bytes = take(cursor, tag == TAG_FLOAT_EXT ? TEXT_FLOAT_SIZE : 8);
    if (!bytes)
        return;
    if (tag == TAG_FLOAT_EXT) {
        token->real = parse_text_float(bytes);
    } else {
        uint64_t bits = etf_u64(bytes);
        memcpy(&token->real, &bits, sizeof bits);
    }
    if (!isfinite(token->real))
        fail(cursor, ETF_BAD_FLOAT);
}

/* Passes over the pid that is stored in a fun, and returns its bytes. */
static inline EtfTerm take_creator(Cursor *cursor)
{
    const uint8_t *start = cursor->at;
    uint32_t tag = take_uint(cursor, 1);
    EtfIdentifier pid;
    if (tag != TAG_PID_EXT && tag != TAG_NEW_PID_EXT)
        fail(cursor, ETF_BAD_PART);
    take_pid(cursor, tag, &pid);
    return (EtfTerm){ start, cursor->at };
}

static inline void take_fun(Cursor *cursor, uint32_t tag, EtfToken *token)
{
    token->fun.arity = -1;
    if (tag == TAG_NEW_FUN_EXT) {
        /* The fun's total size is not needed, since its parts show where it ends. */
        take(cursor, 4);
        token->fun.arity = take_uint(cursor, 1);
        /* Our recorder cannot see a fun's arity, and says so by a checksum of zeros. */
        const uint8_t *checksum = cursor->at;
        take(cursor, FUN_HASH_SIZE + 4);
        if (cursor->status == ETF_OK && (etf_u64(checksum) | etf_u64(checksum + 8)) == 0)
            token->fun.arity = -1;
    }
    token->children = token->count = take_uint(cursor, 4);
    if (tag == TAG_FUN_EXT)
        token->fun.creator = take_creator(cursor);
    token->fun.module = take_atom(cursor);
    token->fun.index = take_integer(cursor);
    token->fun.hash = take_integer(cursor);
    if (tag == TAG_NEW_FUN_EXT)
        token->fun.creator = take_creator(cursor);
}

static inline void take_record(Cursor *cursor, EtfToken *token)
{
    token->children = token->count = take_uint(cursor, 4);
    take(cursor, 1); /* flags */
    token->record.module = take_atom(cursor);
    token->record.name = take_atom(cursor);
    token->record.fields = cursor->at;
    for (uint32_t i = 0; i < token->count && cursor->status == ETF_OK; i++)
        take_atom(cursor);
}

static inline void take_token(Cursor *cursor, EtfToken *token)
{
    uint32_t tag = take_uint(cursor, 1);
    switch (tag) {
    case TAG_SMALL_INTEGER_EXT:
        token->kind = ETF_INTEGER;
        token->integer = take_uint(cursor, 1);
        break;
    case TAG_INTEGER_EXT:
        token->kind = ETF_INTEGER;
        token->integer = (int32_t)take_uint(cursor, 4);
        break;
    case TAG_SMALL_BIG_EXT:
    case TAG_LARGE_BIG_EXT:
        take_big(cursor, token, tag == TAG_SMALL_BIG_EXT ? 1 : 4);
        break;
    case TAG_NEW_FLOAT_EXT:
    case TAG_FLOAT_EXT:
        token->kind = ETF_FLOAT;
        take_float(cursor, tag, token);
        break;
    case TAG_ATOM_EXT:
    case TAG_SMALL_ATOM_EXT:
    case TAG_ATOM_UTF8_EXT:
    case TAG_SMALL_ATOM_UTF8_EXT:
        token->kind = ETF_ATOM;
        token->atom = take_atom_after(cursor, tag);
        break;
    case TAG_PID_EXT:
    case TAG_NEW_PID_EXT:
        token->kind = ETF_PID;
        take_pid(cursor, tag, &token->id);
        break;
    case TAG_PORT_EXT:
    case TAG_NEW_PORT_EXT:
    case TAG_V4_PORT_EXT:
        token->kind = ETF_PORT;
        take_port(cursor, tag, &token->id);
        break;
    case TAG_REFERENCE_EXT:
    case TAG_NEW_REFERENCE_EXT:
    case TAG_NEWER_REFERENCE_EXT:
        token->kind = ETF_REF;
        take_reference(cursor, tag, token);
        break;
    case TAG_BINARY_EXT:
        take_data(cursor, token, ETF_BINARY, 4);
        break;
    case TAG_BIT_BINARY_EXT:
        take_bitstring(cursor, token);
        break;
    case TAG_NIL_EXT:
        token->kind = ETF_NIL;
        break;
    case TAG_STRING_EXT:
        take_data(cursor, token, ETF_BYTE_LIST, 2);
        break;
    case TAG_LIST_EXT:
        token->kind = ETF_LIST;
        token->count = take_uint(cursor, 4);
        token->children = (uint64_t)token->count + 1;
        break;
    case TAG_SMALL_TUPLE_EXT:
    case TAG_LARGE_TUPLE_EXT:
        token->kind = ETF_TUPLE;
        token->children = token->count = take_uint(cursor, tag == TAG_SMALL_TUPLE_EXT ? 1 : 4);
        break;
    case TAG_MAP_EXT:
        token->kind = ETF_MAP;
        token->count = take_uint(cursor, 4);
        token->children = 2 * (uint64_t)token->count;
        break;
    case TAG_RECORD_EXT:
        token->kind = ETF_RECORD;
        take_record(cursor, token);
        break;
    case TAG_NEW_FUN_EXT:
    case TAG_FUN_EXT:
        token->kind = ETF_FUN;
        take_fun(cursor, tag, token);
        break;
    case TAG_EXPORT_EXT:
        token->kind = ETF_EXPORT;
        token->fun.module = take_atom(cursor);
        token->fun.name = take_atom(cursor);
        token->fun.arity = take_integer(cursor);
        break;
    default:
        fail(cursor, ETF_UNKNOWN_TAG);
    }
}

EtfOutcome etf_read_checked(const uint8_t *at, const uint8_t *end, EtfToken *token)
{
    Cursor cursor = { .at = at, .end = end };
    token->count = 0;
    token->children = 0;
    take_token(&cursor, token);
    token->start = at;
    token->end = cursor.at;
    return (EtfOutcome){ cursor.status, (uint64_t)(cursor.at - at) + cursor.wanted };
}
