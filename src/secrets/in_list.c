/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "secrets/in_list.h"

#include "etf/term.h"

/* No secret that needs joining is shorter, with its name. */
#define SHORTEST_TEXT 5

/* Gives the bytes that a token adds to the text. False for a token that ends the text. A wide
 * character counts as its last byte, so that a star there leaves it a character. */
static bool read_piece(const EtfToken *token, EtfTerm *piece)
{
    if (token->kind == ETF_BINARY || token->kind == ETF_BYTE_LIST)
        *piece = (EtfTerm){ token->data.bytes, token->data.bytes + token->count };
    else if (token->kind == ETF_INTEGER && token->integer >= 0 && *token->start <= TAG_INTEGER_EXT)
        *piece = (EtfTerm){ token->end - 1, token->end };
    else if (token->kind == ETF_LIST || token->kind == ETF_NIL)
        *piece = (EtfTerm){ token->end, token->end };
    else
        return false;
    return true;
}

/* Returns the place after the last piece. */
static const uint8_t *join(EtfTerm list, GString *text)
{
    EtfReader reader = etf_reader(list);
    const uint8_t *end = list.start;
    EtfTerm piece;
    for (EtfToken token; etf_next(&reader, &token) && read_piece(&token, &piece); end = token.end) {
        if (token.kind == ETF_INTEGER)
            g_string_append_c(text, (char)MIN(token.integer, UINT8_MAX));
        else
            g_string_append_len(text, (const char *)piece.start, (gssize)etf_size(piece));
    }
    return end;
}

/* `in_text` is in order, and its secrets point into the joined text that starts at `at`. */
static void share_out(EtfTerm list, const uint8_t *at, const GArray *in_text, GArray *found)
{
    const Secret *next = &g_array_index(in_text, Secret, 0), *last = next + in_text->len;
    EtfReader reader = etf_reader(list);
    EtfTerm piece;
    for (EtfToken token; next < last && etf_next(&reader, &token) && read_piece(&token, &piece);) {
        const uint8_t *end = at + etf_size(piece);
        for (; next < last && next->start < end && at < end; next++) {
            Secret share = { piece.start + (MAX(next->start, at) - at),
                             piece.start + (MIN(next->end, end) - at), false };
            g_array_append_val(found, share);
            if (next->end > end)
                break;
        }
        at = end;
    }
}

const uint8_t *secrets_find_in_list(const Secrets *secrets, EtfTerm list, GArray *found)
{
    EtfToken head, first;
    EtfTerm piece;
    if (!etf_peek(list, &head) || !etf_peek((EtfTerm){ head.end, list.end }, &first) ||
        !read_piece(&first, &piece))
        return list.start;
    g_autoptr(GString) text = g_string_new(NULL);
    const uint8_t *end = join(list, text);
    if (text->len < SHORTEST_TEXT)
        return end;
    g_autoptr(GArray) in_text = g_array_new(false, false, sizeof(Secret));
    secrets_find_in_text(secrets, (const uint8_t *)text->str, text->len, in_text);
    if (in_text->len > 0) {
        secrets_put_in_order(in_text);
        share_out(list, (const uint8_t *)text->str, in_text, found);
    }
    return end;
}
