/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/compare.h"

#include "etf/hash.h"
#include "etf/term.h"

#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#define LARGEST_FLOAT_BYTES 128

#define ORDER_OF(a, b) ((a) < (b) ? TERM_LESS : (a) > (b) ? TERM_GREATER : TERM_SAME)

static uint64_t bits_of(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

/* A number of any kind, in a form that loses no precision. */
typedef struct {
    bool negative;
    bool has_fraction;
    const uint8_t *digits; /* of the whole part: little-endian, without leading zeros */
    size_t size;
    uint8_t room[LARGEST_FLOAT_BYTES + sizeof(uint64_t)];
} Number;

static void set_digits(Number *number, uint64_t magnitude, size_t zero_bytes)
{
    memset(number->room, 0, zero_bytes);
    number->digits = number->room;
    for (number->size = zero_bytes; magnitude > 0; magnitude >>= 8)
        number->room[number->size++] = (uint8_t)magnitude;
}

static void set_float(Number *number, double real)
{
    number->negative = real < 0;
    double magnitude = number->negative ? -real : real;
    if (magnitude < 0x1p63) {
        set_digits(number, (uint64_t)magnitude, 0);
        number->has_fraction = magnitude > (double)(uint64_t)magnitude;
        return;
    }
    uint64_t bits = bits_of(magnitude), leading_one = UINT64_C(1) << MANTISSA_BITS;
    size_t shift = (size_t)(bits >> MANTISSA_BITS) - EXPONENT_BIAS - MANTISSA_BITS;
    set_digits(number, (leading_one | bits % leading_one) << shift % 8, shift / 8);
}

static void set_number(Number *number, const EtfToken *token)
{
    number->has_fraction = false;
    if (token->kind == ETF_FLOAT) {
        set_float(number, token->real);
    } else if (token->kind == ETF_INTEGER) {
        number->negative = token->integer < 0;
        set_digits(number,
                   number->negative ? 0 - (uint64_t)token->integer : (uint64_t)token->integer, 0);
    } else {
        number->negative = token->data.negative;
        number->digits = token->data.bytes;
        number->size = token->count;
    }
}

/* At most one of the two has a fraction. */
static TermOrder order_of_magnitudes(const Number *a, const Number *b)
{
    if (a->size != b->size)
        return ORDER_OF(a->size, b->size);
    for (size_t i = a->size; i-- > 0;) {
        if (a->digits[i] != b->digits[i])
            return ORDER_OF(a->digits[i], b->digits[i]);
    }
    return ORDER_OF(a->has_fraction, b->has_fraction);
}

static TermOrder order_of_numbers(const EtfToken *a, const EtfToken *b)
{
    if (a->kind == ETF_FLOAT && b->kind == ETF_FLOAT)
        return ORDER_OF(a->real, b->real);
    Number left, right;
    set_number(&left, a);
    set_number(&right, b);
    if (left.negative != right.negative)
        return left.negative ? TERM_LESS : TERM_GREATER;
    return left.negative ? order_of_magnitudes(&right, &left) : order_of_magnitudes(&left, &right);
}

static TermOrder order_of_atoms(EtfAtom a, EtfAtom b)
{
    EtfChars left = etf_atom_chars(a), right = etf_atom_chars(b);
    for (uint32_t from_left, from_right;;) {
        bool has_left = etf_next_char(&left, &from_left);
        bool has_right = etf_next_char(&right, &from_right);
        if (!has_left || !has_right)
            return ORDER_OF(has_left, has_right);
        if (from_left != from_right)
            return ORDER_OF(from_left, from_right);
    }
}

static TermOrder order_of_binaries(const EtfToken *a, const EtfToken *b)
{
    uint64_t shared = MIN(token_bits(a), token_bits(b));
    size_t whole = (size_t)(shared / 8), unused = (size_t)(8 - shared % 8);
    int difference = whole > 0 ? memcmp(a->data.bytes, b->data.bytes, whole) : 0;
    if (difference == 0 && unused < 8)
        difference = (a->data.bytes[whole] >> unused) - (b->data.bytes[whole] >> unused);
    return difference != 0 ? ORDER_OF(difference, 0) : ORDER_OF(token_bits(a), token_bits(b));
}

bool compare_scalar_is(const EtfToken *scalar, const EtfToken *other)
{
    if (scalar->kind != other->kind)
        return false;
    switch (scalar->kind) {
    case ETF_INTEGER:
        return scalar->integer == other->integer;
    case ETF_FLOAT: /* 0.0 and -0.0 differ, as they do from OTP 27 on */
        return bits_of(scalar->real) == bits_of(other->real);
    case ETF_BIGNUM:
        return order_of_numbers(scalar, other) == TERM_SAME;
    case ETF_ATOM:
        return etf_atoms_equal(scalar->atom, other->atom);
    case ETF_BINARY:
        return token_bits(scalar) == token_bits(other) &&
               order_of_binaries(scalar, other) == TERM_SAME;
    default:
        return scalar->kind == ETF_NIL;
    }
}

static bool is_scalar(const Value *value)
{
    return value->token.kind <= ETF_NIL && !etf_is_identifier(&value->token);
}

static uint64_t hash_node(void *data G_GNUC_UNUSED, const EtfIdentifier *id)
{
    return etf_mix(id->node.bytes ? etf_hash_atom(id->node) : 0, id->creation);
}

static uint64_t hash_of(const ValueIndex *index, const Value *value)
{
    return etf_hash(&(EtfHasher){ .node = hash_node }, (EtfTerm){ value->token.start, index->end });
}

/* Hashes see past encodings and the order of a map's entries. They are taken only of terms of equal
 * weight, and the term around two such is at least twice as heavy. So however deep a byte lies, it
 * is hashed at no more levels than its record's size has binary digits. */
static bool is_same_whole_term(const ValueIndex *index, const Value *a, const Value *b)
{
    if (is_scalar(a) || is_scalar(b))
        return compare_scalar_is(&a->token, &b->token);
    return a->token.start == b->token.start || (value_weight(index, a) == value_weight(index, b) &&
                                                hash_of(index, a) == hash_of(index, b));
}

static bool has_head(const Value *value)
{
    return value->token.kind == ETF_LIST || value->token.kind == ETF_BYTE_LIST;
}

/* The rest of a list has no encoding of its own to hash, so lists are compared by their elements.
 */
bool compare_is_same(const ValueIndex *index, const Value *a, const Value *b)
{
    Value left = *a, right = *b, left_head, right_head;
    while (has_head(&left) || has_head(&right)) {
        if (!value_take_head(index, &left, &left_head) ||
            !value_take_head(index, &right, &right_head) ||
            !is_same_whole_term(index, &left_head, &right_head))
            return false;
    }
    return is_same_whole_term(index, &left, &right);
}

TermOrder compare_order(const ValueIndex *index, const Value *a, const Value *b)
{
    static const int ranks[ETF_KIND_COUNT] = {
        [ETF_INTEGER] = 0, [ETF_BIGNUM] = 0,     [ETF_FLOAT] = 0,  [ETF_ATOM] = 1,
        [ETF_REF] = 2,     [ETF_FUN] = 3,        [ETF_EXPORT] = 3, [ETF_PORT] = 4,
        [ETF_PID] = 5,     [ETF_TUPLE] = 6,      [ETF_RECORD] = 7, [ETF_MAP] = 8,
        [ETF_NIL] = 9,     [ETF_BYTE_LIST] = 10, [ETF_LIST] = 10,  [ETF_BINARY] = 11,
    };
    EtfKind kind = a->token.kind;
    if (ranks[kind] != ranks[b->token.kind])
        return ORDER_OF(ranks[kind], ranks[b->token.kind]);
    if (KIND_BIT(kind) & NUMBER_KINDS)
        return order_of_numbers(&a->token, &b->token);
    if (kind == ETF_ATOM)
        return order_of_atoms(a->token.atom, b->token.atom);
    if (kind == ETF_BINARY)
        return order_of_binaries(&a->token, &b->token);
    return compare_is_same(index, a, b) ? TERM_SAME : TERM_UNORDERED;
}
