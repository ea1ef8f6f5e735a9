/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/nodes.h"

static void free_node(void *data)
{
    PatternNode *node = data;
    g_ptr_array_unref(node->parts);
    g_free(node->owned);
    g_free(node);
}

EtfPattern *pattern_new_empty(void)
{
    EtfPattern *pattern = g_new0(EtfPattern, 1);
    pattern->nodes = g_ptr_array_new_with_free_func(free_node);
    return pattern;
}

void etf_pattern_free(EtfPattern *pattern)
{
    if (pattern)
        g_ptr_array_unref(pattern->nodes);
    g_free(pattern);
}

PatternNode *node_new(EtfPattern *pattern, NodeKind kind)
{
    PatternNode *node = g_new0(PatternNode, 1);
    node->kind = kind;
    node->parts = g_ptr_array_new();
    g_ptr_array_add(pattern->nodes, node);
    return node;
}

PatternNode *node_of_two(EtfPattern *pattern, NodeKind kind, PatternNode *first,
                         PatternNode *second)
{
    PatternNode *node = node_new(pattern, kind);
    node_add(node, first);
    node_add(node, second);
    return node;
}

PatternNode *node_of_kinds(EtfPattern *pattern, unsigned kinds)
{
    PatternNode *node = node_new(pattern, NODE_TYPE);
    node->kinds = kinds;
    return node;
}

PatternNode *node_literal(EtfPattern *pattern, const EtfToken *token)
{
    PatternNode *node = node_new(pattern, NODE_LITERAL);
    node->literal = *token;
    if (token->kind == ETF_ATOM)
        node->literal.atom.bytes = node->owned = g_memdup2(token->atom.bytes, token->atom.size);
    else if (token->kind == ETF_BINARY || token->kind == ETF_BIGNUM)
        node->literal.data.bytes = node->owned = g_memdup2(token->data.bytes, token->count);
    return node;
}

PatternNode *node_integer(EtfPattern *pattern, int64_t integer)
{
    return node_literal(pattern, &(EtfToken){ .kind = ETF_INTEGER, .integer = integer });
}

PatternNode *node_atom(EtfPattern *pattern, const char *utf8)
{
    EtfAtom atom = { (const uint8_t *)utf8, (uint32_t)strlen(utf8), false };
    return node_literal(pattern, &(EtfToken){ .kind = ETF_ATOM, .atom = atom });
}

PatternNode *node_bytes(EtfPattern *pattern, const void *bytes, size_t size)
{
    EtfToken token = { ETF_BINARY, (uint32_t)size, .data = { .bytes = bytes, .last_bits = 8 } };
    return node_literal(pattern, &token);
}

PatternNode *node_nil(EtfPattern *pattern)
{
    return node_literal(pattern, &(EtfToken){ .kind = ETF_NIL });
}

PatternNode *node_segment(EtfPattern *pattern, Segment segment, PatternNode *value)
{
    PatternNode *node = node_new(pattern, NODE_SEGMENT);
    node->segment = segment;
    node_add(node, value);
    return node;
}

PatternNode *node_struct(EtfPattern *pattern, PatternNode *name)
{
    if (!node_is_literal(name, ETF_ATOM))
        name = node_of_two(pattern, NODE_ALL, node_of_kinds(pattern, KIND_BIT(ETF_ATOM)), name);
    return node_of_two(pattern, NODE_MAP, node_atom(pattern, "__struct__"), name);
}
