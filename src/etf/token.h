/* The types that describe Erlang's external term format (ETF), which term_to_binary and trace ports
 * write. Everything here points into the caller's bytes and owns nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For the few functions whose speed depends on being inlined, or on staying out of their callers.
 */
#ifdef __GNUC__
#define ETF_INLINE __attribute__((always_inline)) static inline
#define ETF_NOT_INLINE __attribute__((noinline))
#else
#define ETF_INLINE static inline
#define ETF_NOT_INLINE
#endif

/* The byte that starts each kind of encoding. The names are those of the format's specification. */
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

/* What a token is, whichever of several tags encoded it. The order matters: the kinds up to ETF_NIL
 * are the ones that count as scalars. */
typedef enum {
    ETF_INTEGER, /* fits 64 signed bits, whichever tag it has */
    ETF_BIGNUM,
    ETF_FLOAT,
    ETF_ATOM,
    ETF_PID,
    ETF_PORT,
    ETF_REF,
    ETF_BINARY,    /* or bitstring */
    ETF_NIL,       /* the empty list */
    ETF_BYTE_LIST, /* a list of integers from 0 to 255, in one token (STRING_EXT) */
    ETF_LIST,      /* any other list; its elements and its tail follow */
    ETF_TUPLE,
    ETF_MAP,
    ETF_RECORD, /* native record, OTP 29 */
    ETF_FUN,    /* a local fun; its free variables follow */
    ETF_EXPORT, /* an external fun, such as fun m:f/1 */
    ETF_KIND_COUNT,
} EtfKind;

/* A span of bytes that starts with a term, without the version byte. `end` only limits reading, and
 * may lie past the term's own end. A term is called absent if `start` is NULL. */
typedef struct {
    const uint8_t *start, *end;
} EtfTerm;

/* The bytes are as the file has them, so not always valid UTF-8. */
typedef struct {
    const uint8_t *bytes;
    uint32_t size;
    bool latin1;
} EtfAtom;

/* A pid, port or reference. */
typedef struct {
    EtfAtom node; /* `bytes` is NULL in the local format, which leaves out the writer's name */
    /* Tells apart the successive lives of a node with the same name. */
    uint32_t creation;
    uint32_t serial;      /* of a pid: the last number in <0.499.0> */
    uint64_t number;      /* of a pid or port: the 499 in <0.499.0> */
    const uint8_t *words; /* of a reference: big-endian 32-bit words, `count` in its token */
} EtfIdentifier;

/* A leaf, or the head of a container. */
typedef struct {
    EtfKind kind;
    /* The elements of a tuple or list, the pairs of a map, the fields of a record, the free
     * variables of a fun, the words of a reference, or the bytes at `data.bytes`. */
    uint32_t count;
    /* How many of the terms that follow belong to it. A list's tail counts as one. */
    uint64_t children;
    const uint8_t *start; /* the tag byte */
    const uint8_t *end;   /* of the token alone, which is where its children start */
    union {
        int64_t integer;
        double real;
        EtfAtom atom;
        EtfIdentifier id;
        struct {
            const uint8_t *bytes; /* a bignum's are little-endian, without leading zeros */
            uint8_t last_bits;    /* bits used in the last byte: 8, or fewer in a bitstring */
            bool negative;        /* set only for a bignum */
        } data;                   /* ETF_BINARY, ETF_BYTE_LIST and ETF_BIGNUM */
        struct {
            EtfAtom module;
            EtfAtom name;    /* set only for an external fun */
            int64_t arity;   /* -1 if it is not known, as in the old FUN_EXT */
            int64_t index;   /* of a local fun: the 3 in #Fun<m.3.12345> */
            int64_t hash;    /* of a local fun: the 12345 */
            EtfTerm creator; /* of a local fun: the pid that is stored in it */
        } fun;               /* ETF_FUN and ETF_EXPORT */
        struct {
            EtfAtom module, name;
            const uint8_t *fields; /* the field names, as `count` encoded atoms in a row */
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
