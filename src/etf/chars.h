/* Reads the characters of an atom, a binary or a list, whichever encoding it has.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#define ETF_LAST_CHARACTER 0x10FFFF

/* Marks a byte that is not part of valid UTF-8, or a list element that is no character. */
#define ETF_NOT_A_CHAR 0x80000000u

typedef struct {
    const uint8_t *at, *end; /* after the last character of a list, `at` is its tail */
    uint32_t elements_left;
    enum {
        CHARS_LATIN1,
        CHARS_UTF8,
        CHARS_LIST
    } encoding;
} EtfChars;

EtfChars etf_atom_chars(EtfAtom atom);

/* For a binary or either kind of list. `end` bounds a list's elements. */
EtfChars etf_token_chars(const EtfToken *token, const uint8_t *end);

bool etf_next_char(EtfChars *chars, uint32_t *character);
