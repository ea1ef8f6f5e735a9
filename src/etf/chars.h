/* Reads the characters of an atom, a binary or a list, whichever encoding it has.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#define ETF_LAST_CHARACTER 0x10FFFF

/* Stands in for a character that could not be read. For a byte that is not part of valid UTF-8, the
 * low bits hold that byte. A list element that is no character gives this value alone, and ends the
 * reading. */
#define ETF_NOT_A_CHAR 0x80000000u

/* A cursor over characters. It borrows the term's bytes. */
typedef struct {
    const uint8_t *at; /* the next character; after a list's last one, the list's tail */
    const uint8_t *end;
    uint32_t elements_left; /* used only with CHARS_LIST */
    enum {
        CHARS_LATIN1,
        CHARS_UTF8,
        CHARS_LIST
    } encoding;
} EtfChars;

EtfChars etf_atom_chars(EtfAtom atom);

/* The token must be a binary, which is read as UTF-8, or an ETF_BYTE_LIST or ETF_LIST. The elements
 * of an ETF_LIST lie after its token, so `end` says where the input ends. */
EtfChars etf_token_chars(const EtfToken *token, const uint8_t *end);

/* Gives the next code point, or a value with ETF_NOT_A_CHAR set. False at the end. */
bool etf_next_char(EtfChars *chars, uint32_t *character);
