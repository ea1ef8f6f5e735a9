/* The characters of atoms, binaries and lists, and how they are written without harm.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/text.h"
#include "etf/token.h"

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

typedef enum {
    ETF_NOT_TEXT,
    ETF_ASCII_TEXT,
    ETF_WIDE_TEXT
} EtfTextKind;

/* Whether a list or binary is printable text, judged by its first `most` characters.
 * Tab and line ends are printable, and no other control is. Nothing is not text. */
EtfTextKind etf_text_kind(const EtfToken *token, const uint8_t *end, size_t most);

/* Adds printable characters as they are. */
void etf_add_chars(Text *text, EtfChars chars);

/* Adds characters without quotes. Controls and invalid bytes become \x{1B}. */
void etf_add_escaped(Text *text, EtfChars chars);

/* Room for any atom that a VM can write, with all 255 characters escaped, and some numbers. */
#define ETF_NAME_SIZE 2200

static inline void etf_add_name(Text *text, EtfAtom name)
{
    etf_add_escaped(text, etf_atom_chars(name));
}

typedef struct {
    char quote;
    bool interpolates;       /* "#{" needs an escape */
    const char *code_escape; /* "\\x" or "\\u", before the character's number in braces */
} EtfQuoting;

/* Adds a literal on one line. Returns where the characters ended. */
const uint8_t *etf_add_quoted(Text *text, EtfChars chars, const EtfQuoting *quoting);
