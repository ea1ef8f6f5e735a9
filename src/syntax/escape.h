/* Decides what counts as text, and writes it so that it cannot harm a terminal or a report.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/chars.h"
#include "syntax/text.h"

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
