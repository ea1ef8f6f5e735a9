/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/iodata.h"

#include "etf/term.h"

static bool add_token(GByteArray *bytes, const EtfToken *token)
{
    if (token->kind == ETF_BYTE_LIST || (token->kind == ETF_BINARY && token->data.last_bits == 8))
        g_byte_array_append(bytes, token->data.bytes, token->count);
    else if (token->kind == ETF_INTEGER && token->integer >= 0 && token->integer <= UINT8_MAX)
        g_byte_array_append(bytes, &(uint8_t){ (uint8_t)token->integer }, 1);
    else
        return token->kind == ETF_LIST || token->kind == ETF_NIL;
    return true;
}

/* A list's tokens come in the order of its bytes, however it nests. */
bool etf_add_iodata(GByteArray *bytes, EtfTerm term)
{
    guint before = bytes->len;
    EtfReader reader = etf_reader(term);
    bool is_iodata = term.start && !etf_is(term, ETF_INTEGER);
    for (EtfToken token; is_iodata && etf_next(&reader, &token);)
        is_iodata = add_token(bytes, &token);
    if (is_iodata && reader.status == ETF_OK)
        return true;
    g_byte_array_set_size(bytes, before);
    return false;
}
