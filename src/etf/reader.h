/* Walks external terms, token by token. Never allocates or recurses, and trusts no count.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#ifdef __GNUC__
#define ETF_INLINE __attribute__((always_inline)) static inline
#else
#define ETF_INLINE static inline
#endif

typedef enum {
    ETF_OK,
    ETF_TRUNCATED,   /* a length or count outruns the input */
    ETF_UNKNOWN_TAG, /* its size is unknowable, so decoding stops */
    ETF_BAD_PART,    /* such as a node name that is no atom */
    ETF_BAD_FLOAT,
    ETF_BAD_BIT_COUNT,
    /* Only a whole encoding (envelope.h) has these. */
    ETF_BAD_VERSION,
    ETF_BAD_COMPRESSION,
    ETF_TOO_LARGE,
    ETF_TRAILING_BYTES,
} EtfStatus;

typedef struct {
    const uint8_t *at, *end; /* after a failure, `at` is the faulty token */
    uint64_t terms_owed;     /* a container adds its children, so depth needs no stack */
    EtfStatus status;        /* keeps the first failure */
    uint64_t needed;         /* ETF_TRUNCATED: the token takes at least this many bytes */
} EtfReader;

static inline EtfReader etf_reader(EtfTerm term)
{
    return (EtfReader){ .at = term.start, .end = term.end, .terms_owed = term.start ? 1 : 0 };
}

/* Three tokens in four are atoms, small tuples and plain integers, so those have a shortcut.
 * False, with nothing read, for any other. */
ETF_INLINE bool etf_next_if_common(EtfReader *reader, EtfToken *token)
{
    const uint8_t *at = reader->at;
    size_t left = (size_t)(reader->end - at), size = 2;
    uint8_t tag = left >= 5 ? at[0] : 0;
    uint32_t count = 0;
    if (tag == TAG_SMALL_TUPLE_EXT) {
        token->kind = ETF_TUPLE;
        count = at[1];
    } else if (tag == TAG_SMALL_ATOM_UTF8_EXT && (size = 2 + (size_t)at[1]) <= left) {
        token->kind = ETF_ATOM;
        token->atom = (EtfAtom){ at + 2, at[1], false };
    } else if (tag == TAG_ATOM_EXT && (size = 3 + (size_t)etf_u16(at + 1)) <= left) {
        token->kind = ETF_ATOM;
        token->atom = (EtfAtom){ at + 3, etf_u16(at + 1), true };
    } else if (tag == TAG_SMALL_INTEGER_EXT) {
        token->kind = ETF_INTEGER;
        token->integer = at[1];
    } else if (tag == TAG_INTEGER_EXT) {
        token->kind = ETF_INTEGER;
        token->integer = (int32_t)etf_u32(at + 1);
        size = 5;
    } else {
        return false;
    }
    token->children = token->count = count;
    token->start = at;
    token->end = reader->at = at + size;
    reader->terms_owed += (uint64_t)count - 1;
    return true;
}

bool etf_next_of_any_kind(EtfReader *reader, EtfToken *token);

/* False at the term's end, on failure, and on every later call. */
ETF_INLINE bool etf_next(EtfReader *reader, EtfToken *token)
{
    return reader->terms_owed > 0 && reader->status == ETF_OK &&
           (etf_next_if_common(reader, token) || etf_next_of_any_kind(reader, token));
}

/* Passes over whole terms until only `terms_left` are owed. False on failure. */
bool etf_skip_until(EtfReader *reader, uint64_t terms_left);

/* Passes over the next term and gives its bytes: all that are left, if it is faulty. */
EtfTerm etf_skip_term(EtfReader *reader);

/* Gives what there is of the binary or string on which the reader ran out of input. */
bool etf_cut_token(const EtfReader *reader, EtfToken *token);

const char *etf_status_text(EtfStatus status);
