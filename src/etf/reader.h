/* Walks external terms, token by token. Never allocates or recurses, and trusts no count.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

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

/* False at the term's end, on failure, and on every later call. */
bool etf_next(EtfReader *reader, EtfToken *token);

/* Passes over whole terms until only `terms_left` are owed. False on failure. */
bool etf_skip_until(EtfReader *reader, uint64_t terms_left);

/* Passes over the next term and gives its bytes: all that are left, if it is faulty. */
EtfTerm etf_skip_term(EtfReader *reader);

/* Gives what there is of the binary or string on which the reader ran out of input. */
bool etf_cut_token(const EtfReader *reader, EtfToken *token);

const char *etf_status_text(EtfStatus status);
