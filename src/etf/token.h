/* The pieces of Erlang's external term format. Everything here borrows the caller's bytes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The names are those of the format's specification. */
#define ETF_TAGS(X)                                                                                \
    X(RECORD_EXT, 67)                                                                              \
    X(NEW_FLOAT_EXT, 70)                                                                           \
    X(BIT_BINARY_EXT, 77)                                                                          \
    X(COMPRESSED, 80)                                                                              \
    X(NEW_PID_EXT, 88)                                                                             \
    X(NEW_PORT_EXT, 89)                                                                            \
    X(NEWER_REFERENCE_EXT, 90)                                                                     \
    X(SMALL_INTEGER_EXT, 97)                                                                       \
    X(INTEGER_EXT, 98)                                                                             \
    X(FLOAT_EXT, 99)                                                                               \
    X(ATOM_EXT, 100)                                                                               \
    X(REFERENCE_EXT, 101)                                                                          \
    X(PORT_EXT, 102)                                                                               \
    X(PID_EXT, 103)                                                                                \
    X(SMALL_TUPLE_EXT, 104)                                                                        \
    X(LARGE_TUPLE_EXT, 105)                                                                        \
    X(NIL_EXT, 106)                                                                                \
    X(STRING_EXT, 107)                                                                             \
    X(LIST_EXT, 108)                                                                               \
    X(BINARY_EXT, 109)                                                                             \
    X(SMALL_BIG_EXT, 110)                                                                          \
    X(LARGE_BIG_EXT, 111)                                                                          \
    X(NEW_FUN_EXT, 112)                                                                            \
    X(EXPORT_EXT, 113)                                                                             \
    X(NEW_REFERENCE_EXT, 114)                                                                      \
    X(SMALL_ATOM_EXT, 115)                                                                         \
    X(MAP_EXT, 116)                                                                                \
    X(FUN_EXT, 117)                                                                                \
    X(ATOM_UTF8_EXT, 118)                                                                          \
    X(SMALL_ATOM_UTF8_EXT, 119)                                                                    \
    X(V4_PORT_EXT, 120)                                                                            \
    X(LOCAL_EXT, 121)

#define ETF_TAG_ENUMERATOR(name, value) TAG_##name = (value),
enum {
    ETF_TAGS(ETF_TAG_ENUMERATOR) ETF_VERSION = 131
};

typedef enum {
    ETF_INTEGER, /* fits 64 signed bits, whichever tag it has */
    ETF_BIGNUM,
    ETF_FLOAT,
    ETF_ATOM,
    ETF_PID,
    ETF_PORT,
    ETF_REF,
    ETF_BINARY, /* or bitstring */
    ETF_NIL,
    ETF_BYTE_LIST,
    ETF_LIST,
    ETF_TUPLE,
    ETF_MAP,
    ETF_RECORD, /* native record, OTP 29 */
    ETF_FUN,
    ETF_EXPORT,
    ETF_KIND_COUNT,
} EtfKind;

/* Bytes that start with a term. `start` is NULL for a term that is absent. */
typedef struct {
    const uint8_t *start, *end;
} EtfTerm;

/* The bytes are as the file has them, so not always valid UTF-8. */
typedef struct {
    const uint8_t *bytes;
    uint32_t size;
    bool latin1;
} EtfAtom;

typedef struct {
    EtfAtom node; /* `bytes` is NULL in the local format, which leaves out the writer's name */
    uint32_t creation;
    uint32_t serial;      /* pid */
    uint64_t number;      /* pid, port */
    const uint8_t *words; /* reference: the token's `count` big-endian words */
} EtfIdentifier;

/* A leaf, or the head of a container. */
typedef struct {
    EtfKind kind;
    uint32_t count;             /* elements, pairs, fields, free variables, words or bytes */
    uint64_t children;          /* terms that follow and belong to it; a list's tail is one */
    const uint8_t *start, *end; /* start[0] is the tag; the children are not included */
    union {
        int64_t integer;
        double real;
        EtfAtom atom;
        EtfIdentifier id;
        struct {
            const uint8_t *bytes; /* a bignum's are little-endian, without leading zeros */
            uint8_t last_bits;    /* binary: 8, or fewer in a bitstring */
            bool negative;        /* bignum */
        } data;
        struct {
            EtfAtom module, name; /* only an external fun has a name */
            int64_t arity, index, hash;
            EtfTerm creator;
        } fun;
        struct {
            EtfAtom module, name;
            const uint8_t *fields; /* `count` atoms */
        } record;
    };
} EtfToken;

static inline uint32_t etf_u16(const uint8_t *at)
{
    return (uint32_t)at[0] << 8 | at[1];
}

static inline uint32_t etf_u32(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static inline uint64_t etf_u64(const uint8_t *at)
{
    return (uint64_t)etf_u32(at) << 32 | etf_u32(at + 4);
}

static inline bool etf_is_identifier(const EtfToken *token)
{
    return token->kind == ETF_PID || token->kind == ETF_PORT || token->kind == ETF_REF;
}
