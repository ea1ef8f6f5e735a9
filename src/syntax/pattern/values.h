/* Takes apart the terms that are being matched, whatever their encoding.
 *
 * An encoded tuple, list or map does not say where it ends. To find that by reading it, for each of
 * the containers around it in turn, would take quadratic time. So the search notes the end of each
 * container once, and here any term is passed over in one step.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"

#include <glib.h>

/* A token that has children. Containers are numbered in the order of their first bytes. */
typedef struct {
    const uint8_t *end; /* of its last child */
    uint32_t next;      /* the number of the first container after that */
    uint32_t weight;    /* the sum of token_weight over it and all its parts */
} Container;

/* A sound term, and what is known of the containers in it. */
typedef struct {
    GArray *containers;
    const uint8_t *end; /* of the bytes that may be read */
} ValueIndex;

/* A whole term, the rest of a list or a piece of a binary. In the rest of an ETF_LIST, `count` and
 * `end` have moved on past the elements that were taken. */
typedef struct {
    EtfToken token;
    uint32_t inner; /* the number of the first container from `token.end` on */
} Value;

/* A place between two terms. */
typedef struct {
    const uint8_t *at;
    uint32_t container; /* the number of the first container from there on */
} ValueCursor;

/* A measure of size that is the same for every encoding of a term. */
static inline uint32_t token_weight(const EtfToken *token)
{
    if (token->kind == ETF_LIST)
        return 0; /* as in an ETF_BYTE_LIST, only the elements and the tail count */
    bool has_bytes =
        token->kind == ETF_BINARY || token->kind == ETF_BYTE_LIST || token->kind == ETF_BIGNUM;
    return 1 + (has_bytes ? token->count : 0);
}

static inline ValueCursor value_children(const Value *value)
{
    return (ValueCursor){ value->token.end, value->inner };
}

/* Reads the term at the cursor, and moves past all of it. An empty list is always ETF_NIL. */
void value_take(const ValueIndex *index, ValueCursor *cursor, Value *value);

/* Splits off a list's first element, and leaves the rest in `list`. False for [] and for a term
 * that is no list. */
bool value_take_head(const ValueIndex *index, Value *list, Value *head);

/* Not for the rest of a list. */
uint32_t value_weight(const ValueIndex *index, const Value *value);

/* Of an ETF_BINARY. */
static inline uint64_t token_bits(const EtfToken *binary)
{
    return binary->count > 0 ? 8 * (uint64_t)(binary->count - 1) + binary->data.last_bits : 0;
}
