/* Evaluates a guard with the variables that the pattern has bound.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/compare.h"
#include "syntax/pattern/matcher.h"

typedef enum {
    IS_FALSE,
    IS_TRUE,
    IS_ERROR, /* as from length(3); unlike IS_FALSE, "not" does not make it true */
} Verdict;

static Verdict verdict_of(bool holds)
{
    return holds ? IS_TRUE : IS_FALSE;
}

/* False if the value has no such size, as an improper list has no length. */
static bool measure(const Matcher *matcher, const PatternNode *node, int64_t *size)
{
    Value value = matcher->bindings[node_part(node, 0)->variable].value, head;
    if (!(node->kinds & KIND_BIT(value.token.kind)))
        return false;
    if (node->kinds != LIST_KINDS) {
        *size = value.token.count;
        return true;
    }
    for (*size = 0; value_take_head(&matcher->index, &value, &head);)
        ++*size;
    return value.token.kind == ETF_NIL;
}

static bool evaluate_operand(const Matcher *matcher, const PatternNode *node, Value *value)
{
    if (node->kind == GUARD_SIZE) {
        *value = (Value){ .token.kind = ETF_INTEGER };
        return measure(matcher, node, &value->token.integer);
    }
    *value = node->kind == NODE_VARIABLE ? matcher->bindings[node->variable].value
                                         : (Value){ .token = node->literal };
    return true;
}

static Verdict evaluate_comparison(const Matcher *matcher, const PatternNode *node)
{
    unsigned accepted = node->comparison.accepted;
    Value left, right;
    if (!evaluate_operand(matcher, node_part(node, 0), &left) ||
        !evaluate_operand(matcher, node_part(node, 1), &right))
        return IS_ERROR;
    if (node->comparison.is_strict)
        return verdict_of(compare_is_same(&matcher->index, &left, &right) ==
                          (accepted == TERM_SAME));
    TermOrder order = compare_order(&matcher->index, &left, &right);
    bool asks_for_order = accepted != TERM_SAME && !(accepted & TERM_UNORDERED);
    return order == TERM_UNORDERED && asks_for_order ? IS_ERROR : verdict_of(accepted & order);
}

static Verdict evaluate_match(Matcher *matcher, const PatternNode *node)
{
    Value value;
    if (!evaluate_operand(matcher, node_part(node, 0), &value))
        return IS_ERROR;
    return verdict_of(matcher_matches(matcher, node_part(node, 1), &value));
}

/* NOLINTNEXTLINE(misc-no-recursion): the guard's depth is limited */
static Verdict evaluate(Matcher *matcher, const PatternNode *node)
{
    if (node->kind == GUARD_COMPARE)
        return evaluate_comparison(matcher, node);
    if (node->kind == GUARD_MATCHES)
        return evaluate_match(matcher, node);
    if (node->kind == GUARD_NOT) {
        Verdict verdict = evaluate(matcher, node_part(node, 0));
        return verdict == IS_ERROR ? IS_ERROR : verdict_of(verdict == IS_FALSE);
    }
    Verdict undecided = node->kind == GUARD_AND ? IS_TRUE : IS_FALSE;
    for (guint i = 0; i < node->parts->len; i++) {
        Verdict verdict = evaluate(matcher, node_part(node, i));
        if (verdict != undecided && !(verdict == IS_ERROR && node->kind == GUARD_ALTERNATIVES))
            return verdict;
    }
    return undecided;
}

bool matcher_passes_guard(Matcher *matcher, const PatternNode *guard)
{
    return evaluate(matcher, guard) == IS_TRUE;
}
