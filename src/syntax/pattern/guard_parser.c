/* Parses a guard, in either language: comparisons and type tests, joined by and, or and not.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/parser.h"

#define DIFFERENT (TERM_LESS | TERM_GREATER | TERM_UNORDERED)

/* A symbol stands before any shorter one that it starts with. */
static const struct {
    const char *erlang, *elixir;
    Comparison comparison;
} operators[] = {
    { "=:=", "===", { TERM_SAME, true } },
    { "=/=", "!==", { DIFFERENT, true } },
    { "==", "==", { TERM_SAME, false } },
    { "/=", "!=", { DIFFERENT, false } },
    { "=<", "<=", { TERM_LESS | TERM_SAME, false } },
    { ">=", ">=", { TERM_GREATER | TERM_SAME, false } },
    { "<", "<", { TERM_LESS, false } },
    { ">", ">", { TERM_GREATER, false } },
};

typedef struct {
    const char *name;
    unsigned kinds;
} Function;

static const Function sizes[] = {
    { "length", LIST_KINDS },
    { "byte_size", KIND_BIT(ETF_BINARY) },
    { "tuple_size", KIND_BIT(ETF_TUPLE) },
    { "map_size", KIND_BIT(ETF_MAP) },
};

static const Function type_tests[] = {
    { "is_atom", KIND_BIT(ETF_ATOM) },
    { "is_bitstring", KIND_BIT(ETF_BINARY) },
    { "is_float", KIND_BIT(ETF_FLOAT) },
    { "is_function", KIND_BIT(ETF_FUN) | KIND_BIT(ETF_EXPORT) },
    { "is_integer", INTEGER_KINDS },
    { "is_list", LIST_KINDS },
    { "is_map", KIND_BIT(ETF_MAP) },
    { "is_number", NUMBER_KINDS },
    { "is_pid", KIND_BIT(ETF_PID) },
    { "is_port", KIND_BIT(ETF_PORT) },
    { "is_reference", KIND_BIT(ETF_REF) },
    { "is_tuple", KIND_BIT(ETF_TUPLE) },
};

/* The ways of joining conditions, from the loosest to the tightest. */
static const struct {
    NodeKind kind;
    const char *erlang[2], *elixir;
} joints[] = {
    { GUARD_ALTERNATIVES, { ";" }, "when" },
    { GUARD_AND, { "," }, NULL },
    { GUARD_OR, { "orelse", "or" }, "or" },
    { GUARD_AND, { "andalso", "and" }, "and" },
};

/* Within parentheses, only this joint and the tighter ones are allowed. */
#define LOOSEST_INNER_JOINT 2

/* Reads "name(", if that comes next. */
static bool take_call(Scanner *scanner, const char *name)
{
    const char *start = scanner->at;
    if (scan_take(scanner, name) && scan_take(scanner, "("))
        return true;
    scanner->at = start;
    return false;
}

static PatternNode *parse_argument(Parser *parser)
{
    const char *start = scan_next(parser->scanner);
    PatternNode *argument = parse_term(parser);
    if (argument->kind != NODE_VARIABLE)
        scan_fail(parser->scanner, start, "expected a variable of the pattern");
    scan_expect(parser->scanner, ")");
    return argument;
}

/* Reads the name of a type test and its "(", and returns a pattern for the terms that pass it. */
static PatternNode *parse_type(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    EtfPattern *pattern = parser->pattern;
    for (size_t i = 0; i < G_N_ELEMENTS(type_tests); i++) {
        if (take_call(scanner, type_tests[i].name))
            return node_of_kinds(pattern, type_tests[i].kinds);
    }
    if (take_call(scanner, "is_binary")) {
        PatternNode *binary = node_new(pattern, NODE_BINARY);
        Segment rest = { SEGMENT_BYTES, .is_rest = true };
        node_add(binary, node_segment(pattern, rest, node_new(pattern, NODE_ANY)));
        return binary;
    }
    if (take_call(scanner, "is_boolean"))
        return node_of_two(pattern, NODE_ONE_OF, node_atom(pattern, "true"),
                           node_atom(pattern, "false"));
    if (scanner->is_elixir && take_call(scanner, "is_nil"))
        return node_atom(pattern, "nil");
    if (scanner->is_elixir && take_call(scanner, "is_struct"))
        return node_struct(pattern, node_new(pattern, NODE_ANY));
    return NULL;
}

static void refuse_other_calls(Scanner *scanner)
{
    const char *start = scan_next(scanner);
    g_autofree char *name = scan_word(scanner);
    if (name && *scanner->at == '(')
        scan_fail(scanner, start,
                  "%s cannot be used here, only the type tests, length, byte_size, tuple_size and "
                  "map_size",
                  name);
    else
        scanner->at = start;
}

static PatternNode *parse_operand(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        if (take_call(scanner, sizes[i].name)) {
            PatternNode *size = node_new(parser->pattern, GUARD_SIZE);
            size->kinds = sizes[i].kinds;
            node_add(size, parse_argument(parser));
            return size;
        }
    }
    refuse_other_calls(scanner);
    const char *start = scan_next(scanner);
    PatternNode *operand = parse_term(parser);
    if (operand->kind != NODE_VARIABLE && !parser_make_constant(operand))
        scan_fail(scanner, start, "expected a variable, or a term without variables and wildcards");
    return operand;
}

static PatternNode *negated(Parser *parser, PatternNode *condition)
{
    PatternNode *node = node_new(parser->pattern, GUARD_NOT);
    node_add(node, condition);
    return node;
}

static bool is_constant(const PatternNode *operand)
{
    return operand->kind != NODE_VARIABLE && operand->kind != GUARD_SIZE;
}

/* Whether the operand has a value. A constant such as {a, 1} has none, but serves as a pattern. */
static bool has_value(const PatternNode *operand)
{
    return operand->kind == NODE_VARIABLE || operand->kind == NODE_LITERAL ||
           operand->kind == GUARD_SIZE;
}

static PatternNode *compared(Parser *parser, PatternNode *left, Comparison comparison,
                             PatternNode *right, const char *where)
{
    if (is_constant(left) && is_constant(right))
        scan_fail(parser->scanner, where, "one side of this comparison must be a variable");
    if (has_value(left) && has_value(right)) {
        PatternNode *node = node_of_two(parser->pattern, GUARD_COMPARE, left, right);
        node->comparison = comparison;
        return node;
    }
    if (comparison.accepted != TERM_SAME && comparison.accepted != DIFFERENT)
        scan_fail(parser->scanner, where, "only numbers, atoms and binaries can be put in order");
    PatternNode *node = has_value(left) ? node_of_two(parser->pattern, GUARD_MATCHES, left, right)
                                        : node_of_two(parser->pattern, GUARD_MATCHES, right, left);
    return comparison.accepted == TERM_SAME ? node : negated(parser, node);
}

/* What follows Elixir's "in". */
static PatternNode *parse_membership(Parser *parser, PatternNode *left)
{
    PatternNode *choices = node_new(parser->pattern, GUARD_OR);
    scan_expect(parser->scanner, "[");
    while (scan_next_item(parser->scanner, choices->parts->len == 0, "]")) {
        const char *start = scan_next(parser->scanner);
        node_add(choices, compared(parser, left, (Comparison){ TERM_SAME, true },
                                   parse_operand(parser), start));
    }
    return choices;
}

static PatternNode *parse_comparison(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    PatternNode *left = parse_operand(parser);
    const char *where = scan_next(scanner);
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        if (scan_take(scanner, scanner->is_elixir ? operators[i].elixir : operators[i].erlang))
            return compared(parser, left, operators[i].comparison, parse_operand(parser), where);
    }
    if (scanner->is_elixir && scan_take(scanner, "in"))
        return parse_membership(parser, left);
    if (scanner->is_elixir && scan_take(scanner, "not")) {
        scan_expect(scanner, "in");
        return negated(parser, parse_membership(parser, left));
    }
    scan_fail_expecting(scanner, "a comparison such as > or ==");
    return left;
}

static bool take_joint(Scanner *scanner, size_t level)
{
    if (scanner->is_elixir)
        return joints[level].elixir && scan_take(scanner, joints[level].elixir);
    return scan_take(scanner, joints[level].erlang[0]) ||
           (joints[level].erlang[1] && scan_take(scanner, joints[level].erlang[1]));
}

/* NOLINTBEGIN(misc-no-recursion): parser_enter limits it */
static PatternNode *parse_joined(Parser *parser, size_t level);

static PatternNode *parse_condition(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    PatternNode *node;
    if (!parser_enter(parser))
        return node_new(parser->pattern, NODE_ANY);
    if (scan_take(scanner, "not")) {
        node = negated(parser, parse_condition(parser));
    } else if (scan_take(scanner, "(")) {
        node = parse_joined(parser, LOOSEST_INNER_JOINT);
        scan_expect(scanner, ")");
    } else {
        PatternNode *type = parse_type(parser);
        node = type ? node_of_two(parser->pattern, GUARD_MATCHES, parse_argument(parser), type)
                    : parse_comparison(parser);
    }
    parser_leave(parser);
    return node;
}

static PatternNode *parse_joined(Parser *parser, size_t level)
{
    if (level == G_N_ELEMENTS(joints))
        return parse_condition(parser);
    PatternNode *joined = node_new(parser->pattern, joints[level].kind);
    do
        node_add(joined, parse_joined(parser, level + 1));
    while (take_joint(parser->scanner, level));
    return joined->parts->len == 1 ? node_part(joined, 0) : joined;
}
/* NOLINTEND(misc-no-recursion) */

PatternNode *parse_guard(Parser *parser)
{
    /* Otherwise {n} when n > 3 would be Erlang, about the atom n. */
    if (parser->variables->len == 0)
        scan_fail(parser->scanner, scan_next(parser->scanner),
                  "the pattern has no variable to test");
    parser->is_in_guard = true;
    return parse_joined(parser, 0);
}
