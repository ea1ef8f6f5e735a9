/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/chars.h"

#include <glib.h>

EtfChars etf_atom_chars(EtfAtom atom)
{
    return (EtfChars){ .at = atom.bytes,
                       .end = atom.size > 0 ? atom.bytes + atom.size : atom.bytes,
                       .encoding = atom.latin1 ? CHARS_LATIN1 : CHARS_UTF8 };
}

EtfChars etf_token_chars(const EtfToken *token, const uint8_t *end)
{
    if (token->kind == ETF_LIST)
        return (EtfChars){ token->end, end, token->count, CHARS_LIST };
    return (EtfChars){ .at = token->data.bytes,
                       .end = token->end,
                       .encoding = token->kind == ETF_BINARY ? CHARS_UTF8 : CHARS_LATIN1 };
}

/* Reads one element of a list as a character. Only integers are decoded here, so the size of any
 * other element is unknown and the reading stops at it. */
static uint32_t take_element(EtfChars *chars)
{
    const uint8_t *at = chars->at;
    size_t left = (size_t)(chars->end - at);
    if (left >= 2 && at[0] == TAG_SMALL_INTEGER_EXT) {
        chars->at += 2;
        return at[1];
    }
    if (left >= 5 && at[0] == TAG_INTEGER_EXT && etf_u32(at + 1) <= ETF_LAST_CHARACTER) {
        chars->at += 5;
        return etf_u32(at + 1);
    }
    chars->elements_left = 0;
    return ETF_NOT_A_CHAR;
}

bool etf_next_char(EtfChars *chars, uint32_t *character)
{
    if (chars->encoding == CHARS_LIST) {
        if (chars->elements_left == 0)
            return false;
        chars->elements_left--;
        *character = take_element(chars);
        return true;
    }
    if (chars->at == chars->end)
        return false;
    if (chars->encoding == CHARS_LATIN1 || *chars->at < 0x80) {
        *character = *chars->at++;
        return true;
    }
    *character = g_utf8_get_char_validated((const char *)chars->at, chars->end - chars->at);
    if (*character > ETF_LAST_CHARACTER)
        *character = ETF_NOT_A_CHAR | *chars->at++;
    else
        chars->at = (const uint8_t *)g_utf8_next_char(chars->at);
    return true;
}
