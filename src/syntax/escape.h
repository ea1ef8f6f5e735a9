/* Decides what counts as text, and writes it so that it cannot harm a terminal or a report.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/chars.h"
#include "syntax/text.h"

typedef enum {
    ETF_NOT_TEXT,
    ETF_ASCII_TEXT,
    ETF_WIDE_TEXT /* text with some character beyond ASCII */
} EtfTextKind;

/* Whether a list or binary is printable text, judged by about its first `most` characters. Tab and
 * line ends are printable, and no other control is. An empty list or binary is not text, nor is a
 * token of any other kind. `end` is the end of the input that holds a list's elements. */
EtfTextKind etf_text_kind(const EtfToken *token, const uint8_t *end, size_t most);

/* Whether one character of a binary is printable by that rule. */
bool etf_is_printable(uint32_t character);

/* How many of the next characters are printable ASCII bytes, which need no decoding. */
size_t etf_plain_run(const EtfChars *chars, size_t most);

/* How many of these bytes, from the first on, are sure to need no escape between quotes either. */
size_t etf_bare_run(const uint8_t *bytes, size_t most);

/* The characters that a shell takes for text, besides printable ASCII. */
typedef struct {
    const char *controls;
    uint32_t last; /* the highest other character; those that are controls never count */
} EtfAlphabet;

/* The same for the characters of an alphabet. If that is NULL, it is etf_text_kind. */
EtfTextKind etf_text_kind_in(const EtfAlphabet *alphabet, const EtfToken *token, const uint8_t *end,
                             size_t most);

/* Adds characters without any escapes. Use it only on what etf_text_kind has accepted. */
void etf_add_chars(Text *text, EtfChars chars);

/* Adds characters without quotes. Controls and invalid bytes become \x{1B}. */
void etf_add_escaped(Text *text, EtfChars chars);

/* The same for one result of etf_next_char. */
void etf_add_escaped_char(Text *text, uint32_t character);

/* A text size that holds any atom that a VM can write, with all 255 characters escaped, and the
 * numbers of an identifier as well. */
#define ETF_NAME_SIZE 2200

/* Adds an atom's characters, escaped but not quoted, as filter values spell it. */
static inline void etf_add_name(Text *text, EtfAtom name)
{
    etf_add_escaped(text, etf_atom_chars(name));
}

/* How a language writes a quoted literal. */
typedef struct {
    char quote;
    bool interpolates;       /* "#{" needs an escape */
    const char *controls;    /* those that are written as a backslash and a letter */
    const char *code_escape; /* "\\x" or "\\u", before the character's number in braces */
} EtfQuoting;

/* Adds the characters in quotes, escaped so that they stay on one line. Returns where reading
 * stopped, which for a list is its tail unless the text was cut. */
const uint8_t *etf_add_quoted(Text *text, EtfChars chars, const EtfQuoting *quoting);
