/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/values.h"

static void read_token(const ValueIndex *index, const uint8_t *at, EtfToken *token)
{
    EtfReader reader = etf_reader((EtfTerm){ at, index->end });
    /* The search has read the same bytes, so this cannot fail. */
    if (!etf_next(&reader, token))
        *token = (EtfToken){ .kind = ETF_NIL, .start = at, .end = at };
}

void value_take(const ValueIndex *index, ValueCursor *cursor, Value *value)
{
    EtfToken *token = &value->token;
    read_token(index, cursor->at, token);
    value->inner = cursor->container + (token->children > 0);
    if (token->children > 0) {
        const Container *own = &g_array_index(index->containers, Container, cursor->container);
        *cursor = (ValueCursor){ own->end, own->next };
    } else {
        cursor->at = token->end;
    }
    /* No VM writes a list without elements in these ways, but each reads it as its tail. */
    while (token->kind == ETF_LIST && token->count == 0) {
        read_token(index, token->end, token);
        value->inner += token->children > 0;
    }
    if (token->kind == ETF_BYTE_LIST && token->count == 0)
        token->kind = ETF_NIL;
}

bool value_take_head(const ValueIndex *index, Value *list, Value *head)
{
    EtfToken *token = &list->token;
    if (token->kind == ETF_BYTE_LIST) {
        *head = (Value){ .token = { ETF_INTEGER, .integer = *token->data.bytes++ } };
        if (--token->count == 0)
            token->kind = ETF_NIL;
        return true;
    }
    if (token->kind != ETF_LIST)
        return false;
    ValueCursor cursor = value_children(list);
    value_take(index, &cursor, head);
    token->end = cursor.at;
    list->inner = cursor.container;
    if (--token->count == 0)
        value_take(index, &cursor, list);
    return true;
}

uint32_t value_weight(const ValueIndex *index, const Value *value)
{
    return value->token.children > 0
               ? g_array_index(index->containers, Container, value->inner - 1).weight
               : token_weight(&value->token);
}
