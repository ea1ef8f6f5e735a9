/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/matcher.h"

#include "syntax/pattern/compare.h"

static bool match_variable(Matcher *matcher, unsigned variable, const Value *value)
{
    Binding *binding = &matcher->bindings[variable];
    uint64_t bit = UINT64_C(1) << variable;
    if (matcher->bound & bit)
        return compare_is_same(&matcher->index, &binding->value, value);
    matcher->bound |= bit;
    binding->value = *value;
    /* The digits of a segment are gone once that has been matched. */
    if (value->token.kind == ETF_BIGNUM && value->token.count == sizeof binding->digits)
        binding->value.token.data.bytes =
            memcpy(binding->digits, value->token.data.bytes, sizeof binding->digits);
    return true;
}

/* By its text, so that a pattern finds what a display filter would. */
static bool match_identifier(const PatternNode *node, const EtfToken *token)
{
    if (token->kind != node->identifier.kind)
        return false;
    TEXT_ON_STACK(text, ETF_IDENTIFIER_SIZE);
    etf_add_identifier_numbers(&text, token, node->identifier.spelling);
    return strcmp(text_string(&text), node->identifier.numbers) == 0;
}

/* The integer in the segment that starts `offset` bits into `bytes`. It may borrow `digits`. */
static EtfToken integer_at(const uint8_t *bytes, uint64_t offset, const Segment *segment,
                           uint8_t digits[sizeof(uint64_t)])
{
    uint64_t number = 0, bits = segment->bits;
    for (uint64_t i = 0; i < bits; i++) {
        uint64_t at = offset + (segment->is_little_endian ? bits - 8 - i / 8 * 8 + i % 8 : i);
        bool bit = bytes[at / 8] >> (7 - at % 8) & 1;
        if (i == 0 && bit && segment->is_signed)
            number = UINT64_MAX;
        number = number << 1 | bit;
    }
    if (segment->is_signed || number <= INT64_MAX)
        return (EtfToken){ ETF_INTEGER, .integer = (int64_t)number };
    number = GUINT64_TO_LE(number);
    memcpy(digits, &number, sizeof number);
    return (EtfToken){ ETF_BIGNUM, sizeof number, .data = { digits, 8, false } };
}

static EtfToken piece_at(const uint8_t *bytes, uint64_t offset, uint64_t bits)
{
    uint8_t last_bits = bits % 8 > 0 ? (uint8_t)(bits % 8) : 8;
    return (EtfToken){ ETF_BINARY, (uint32_t)((bits + 7) / 8),
                       .data = { bytes + offset / 8, last_bits, false } };
}

/* NOLINTBEGIN(misc-no-recursion): each call goes one level into the pattern, whose depth is
 * limited */
static bool match_binary(Matcher *matcher, const PatternNode *node, const EtfToken *binary)
{
    if (binary->kind != ETF_BINARY)
        return false;
    uint64_t offset = 0, size = token_bits(binary);
    for (guint i = 0; i < node->parts->len; i++) {
        const Segment *segment = &node_part(node, i)->segment;
        const PatternNode *wanted = node_part(node_part(node, i), 0);
        uint64_t bits = segment->is_rest ? size - offset : segment->bits;
        if (bits > size - offset || (segment->type == SEGMENT_BYTES && bits % 8 != 0))
            return false;
        if (wanted->kind != NODE_ANY) {
            uint8_t digits[sizeof(uint64_t)];
            Value value = { .token = segment->type == SEGMENT_INTEGER
                                         ? integer_at(binary->data.bytes, offset, segment, digits)
                                         : piece_at(binary->data.bytes, offset, bits) };
            if (!matcher_matches(matcher, wanted, &value))
                return false;
        }
        offset += bits;
    }
    return offset == size;
}

static bool match_tuple(Matcher *matcher, const PatternNode *node, const Value *tuple)
{
    if (tuple->token.kind != ETF_TUPLE || tuple->token.count != node->parts->len)
        return false;
    ValueCursor cursor = value_children(tuple);
    for (guint i = 0; i < node->parts->len; i++) {
        Value element;
        value_take(&matcher->index, &cursor, &element);
        if (!matcher_matches(matcher, node_part(node, i), &element))
            return false;
    }
    return true;
}

static bool match_list(Matcher *matcher, const PatternNode *node, const Value *list)
{
    guint tail = node->parts->len - 1;
    Value rest = *list, head;
    for (guint i = 0; i < tail; i++) {
        if (!value_take_head(&matcher->index, &rest, &head) ||
            !matcher_matches(matcher, node_part(node, i), &head))
            return false;
    }
    return matcher_matches(matcher, node_part(node, tail), &rest);
}

/* A key has no variables, so trying it on the wrong entries binds nothing. */
static bool find_entry(Matcher *matcher, const Value *map, const PatternNode *wanted, Value *value)
{
    ValueCursor cursor = value_children(map);
    for (uint32_t i = 0; i < map->token.count; i++) {
        Value key;
        value_take(&matcher->index, &cursor, &key);
        value_take(&matcher->index, &cursor, value);
        if (matcher_matches(matcher, wanted, &key))
            return true;
    }
    return false;
}

static bool match_map(Matcher *matcher, const PatternNode *node, const Value *map)
{
    if (map->token.kind != ETF_MAP ||
        (node->is_whole_map && map->token.children != node->parts->len))
        return false;
    for (guint i = 0; i < node->parts->len; i += 2) {
        Value value;
        if (!find_entry(matcher, map, node_part(node, i), &value) ||
            !matcher_matches(matcher, node_part(node, i + 1), &value))
            return false;
    }
    return true;
}

/* Whether matching gives `result` for some part of the node. */
static bool some_part_gives(Matcher *matcher, const PatternNode *node, const Value *value,
                            bool result)
{
    for (guint i = 0; i < node->parts->len; i++) {
        if (matcher_matches(matcher, node_part(node, i), value) == result)
            return true;
    }
    return false;
}

bool matcher_matches(Matcher *matcher, const PatternNode *node, const Value *value)
{
    switch (node->kind) {
    case NODE_VARIABLE:
        return match_variable(matcher, node->variable, value);
    case NODE_LITERAL:
        return compare_scalar_is(&node->literal, &value->token);
    case NODE_IDENTIFIER:
        return match_identifier(node, &value->token);
    case NODE_TYPE:
        return node->kinds & KIND_BIT(value->token.kind);
    case NODE_TUPLE:
        return match_tuple(matcher, node, value);
    case NODE_LIST:
        return match_list(matcher, node, value);
    case NODE_MAP:
        return match_map(matcher, node, value);
    case NODE_BINARY:
        return match_binary(matcher, node, &value->token);
    case NODE_ALL:
        return !some_part_gives(matcher, node, value, false);
    case NODE_ONE_OF:
        return some_part_gives(matcher, node, value, true);
    default:
        return node->kind == NODE_ANY;
    }
}
/* NOLINTEND(misc-no-recursion) */
