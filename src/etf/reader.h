/* Reads a term in Erlang's external format, token by token. It never allocates or recurses, and
 * checks every length against the end of the input, so any bytes are safe to read.
 *
 * A container's token is followed by the tokens of its children. In place of a stack, the reader
 * counts the terms that it has yet to read, which are called "owed". Each token pays one and adds
 * its children. To find where a container ends, note `terms_owed - children` just after its token,
 * and read until `terms_owed` has fallen to that.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

/* A tag and a 32-bit value. The first so many bytes of nearly every token tell its size. */
#define ETF_HEAD_SIZE 5

/* False counts could make `terms_owed` overflow, so it is capped here. No input holds this many
 * terms, so a reader that reaches the cap fails either way. */
#define ETF_MOST_TERMS_OWED (UINT64_C(1) << 62)

typedef enum {
    ETF_OK,
    ETF_TRUNCATED,   /* a length or count outruns the input */
    ETF_UNKNOWN_TAG, /* its size is unknowable, so decoding stops */
    ETF_BAD_PART,    /* such as a node name that is no atom */
    ETF_BAD_FLOAT,
    ETF_BAD_BIT_COUNT,
    /* The reader never gives these. They are faults of a whole encoding; see envelope.h. */
    ETF_BAD_VERSION,
    ETF_BAD_COMPRESSION,
    ETF_TOO_LARGE,
    ETF_TRAILING_BYTES,
} EtfStatus;

typedef struct {
    const uint8_t *at;   /* the next token; after a failure, the faulty one */
    const uint8_t *end;  /* of the input */
    uint64_t terms_owed; /* terms that are yet to be read; 0 at the term's end */
    EtfStatus status;    /* keeps the first failure */
    uint64_t needed;     /* after ETF_TRUNCATED: the least size of the token at `at` */
} EtfReader;

/* The reader borrows the term's bytes. For an absent term it gives no token, and no failure. */
static inline EtfReader etf_reader(EtfTerm term)
{
    return (EtfReader){ .at = term.start, .end = term.end, .terms_owed = term.start ? 1 : 0 };
}

/* How the reading of one token ended. The members are those of the reader. */
typedef struct {
    EtfStatus status;
    uint64_t needed;
} EtfOutcome;

/* Reads the token at `at`, whatever it is. It takes no reader, so that the compiler can keep the
 * caller's in registers. */
EtfOutcome etf_read_token(const uint8_t *at, const uint8_t *end, EtfToken *token);

/* Three tokens in four are atoms, small tuples and plain integers, so those are read inline. False
 * for any other token, and in the last bytes of the input. */
ETF_INLINE bool etf_read_if_common(const uint8_t *at, const uint8_t *end, EtfToken *token)
{
    size_t left = (size_t)(end - at), size = 2;
    uint32_t count = 0;
    if (left < ETF_HEAD_SIZE)
        return false;
    if (at[0] == TAG_SMALL_TUPLE_EXT) {
        token->kind = ETF_TUPLE;
        count = at[1];
    } else if (at[0] == TAG_SMALL_ATOM_UTF8_EXT) {
        token->kind = ETF_ATOM;
        token->atom = (EtfAtom){ at + 2, at[1], false };
        size = 2 + (size_t)token->atom.size;
    } else if (at[0] == TAG_ATOM_EXT) {
        token->kind = ETF_ATOM;
        token->atom = (EtfAtom){ at + 3, etf_u16(at + 1), true };
        size = 3 + (size_t)token->atom.size;
    } else if (at[0] == TAG_SMALL_INTEGER_EXT) {
        token->kind = ETF_INTEGER;
        token->integer = at[1];
    } else if (at[0] == TAG_INTEGER_EXT) {
        token->kind = ETF_INTEGER;
        token->integer = (int32_t)etf_u32(at + 1);
        size = 5;
    } else {
        return false;
    }
    if (size > left)
        return false;
    token->children = token->count = count;
    token->start = at;
    token->end = at + size;
    return true;
}

/* Reads the next token. False at the term's end, on failure, and on every later call; `status`
 * tells which. */
ETF_INLINE bool etf_next(EtfReader *reader, EtfToken *token)
{
    if (reader->terms_owed == 0 || reader->status != ETF_OK)
        return false;
    if (!etf_read_if_common(reader->at, reader->end, token)) {
        EtfOutcome outcome = etf_read_token(reader->at, reader->end, token);
        if (outcome.status != ETF_OK) {
            reader->status = outcome.status;
            reader->needed = outcome.needed;
            return false;
        }
        if (reader->terms_owed > ETF_MOST_TERMS_OWED)
            reader->terms_owed = ETF_MOST_TERMS_OWED;
    }
    reader->at = token->end;
    reader->terms_owed += token->children - 1;
    return true;
}

/* For each tag byte, a bit for every EtfKind that its token can have. */
extern const uint16_t etf_kinds_of_tag[256];

/* Whether the term's first byte allows one of these kinds, which are given as such bits. Most
 * attempts to match a term fail, and this lets them fail without reading it. */
static inline bool etf_could_be(EtfTerm term, unsigned kinds)
{
    return term.start != term.end && term.start && (etf_kinds_of_tag[*term.start] & kinds);
}

/* Passes over whole terms until only `terms_left` are owed. False on failure. */
bool etf_skip_until(EtfReader *reader, uint64_t terms_left);

/* Passes over the next term and returns its bytes. If the term is faulty, they run to the end of
 * the input. The result is absent if no term is owed or the reader had already failed. */
EtfTerm etf_skip_term(EtfReader *reader);

/* Does that up to `count` times, and returns how many terms it has stored. */
size_t etf_split(EtfReader *reader, EtfTerm *terms, size_t count);

/* If the reader ran out of input inside a binary or string, makes a token of the part that is
 * there, so that it can still be shown and searched. Otherwise returns false. */
bool etf_cut_token(const EtfReader *reader, EtfToken *token);

/* A static phrase for messages, such as "unknown type byte". */
const char *etf_status_text(EtfStatus status);
