/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/parser.h"

#define MOST_DEPTH 100

bool parser_enter(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    if (parser->depth == MOST_DEPTH)
        scan_fail(scanner, scan_next(scanner), "more than %d levels are nested", MOST_DEPTH);
    if (scanner->fault)
        return false;
    parser->depth++;
    return true;
}

void parser_leave(Parser *parser)
{
    parser->depth--;
}

PatternNode *parse_term(Parser *parser)
{
    PatternNode *node = NULL;
    if (parser_enter(parser)) {
        node = parser->term(parser);
        parser_leave(parser);
    }
    if (node)
        return node;
    scan_fail_expecting(parser->scanner, "a term");
    return node_new(parser->pattern, NODE_ANY);
}

/* "abc" ++ Rest */
static PatternNode *with_tail(Parser *parser, PatternNode *list, PatternNode *tail,
                              const char *where)
{
    if (node_is_literal(list, ETF_NIL))
        return tail;
    if (list->kind == NODE_LIST && node_is_literal(node_part(list, list->parts->len - 1), ETF_NIL))
        list->parts->pdata[list->parts->len - 1] = tail;
    else
        scan_fail(parser->scanner, where, "only a list of known length can stand before ++");
    return list;
}

/* "abc" <> rest */
static PatternNode *with_rest(Parser *parser, PatternNode *prefix, PatternNode *rest,
                              const char *where)
{
    EtfPattern *pattern = parser->pattern;
    if (!node_is_literal(prefix, ETF_BINARY)) {
        scan_fail(parser->scanner, where, "only a string can stand before <>");
        return prefix;
    }
    Segment first = { SEGMENT_BYTES, .bits = 8 * (uint64_t)prefix->literal.count };
    Segment second = { SEGMENT_BYTES, .is_rest = true };
    return node_of_two(pattern, NODE_BINARY, node_segment(pattern, first, prefix),
                       node_segment(pattern, second, rest));
}

/* NOLINTNEXTLINE(misc-no-recursion): parser_enter limits it */
static PatternNode *parse_concatenation(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    const char *start = scan_next(scanner);
    PatternNode *left = parse_term(parser);
    bool is_list = scan_take(scanner, "++");
    if (!(is_list || (scanner->is_elixir && scan_take(scanner, "<>"))) || !parser_enter(parser))
        return left;
    PatternNode *right = parse_concatenation(parser);
    parser_leave(parser);
    return (is_list ? with_tail : with_rest)(parser, left, right, start);
}

static bool take_match_operator(Scanner *scanner)
{
    return !scan_sees(scanner, "=>") && scan_take(scanner, "=");
}

PatternNode *parse_pattern(Parser *parser)
{
    PatternNode *first = parse_concatenation(parser);
    if (!take_match_operator(parser->scanner))
        return first;
    PatternNode *all = node_of_two(parser->pattern, NODE_ALL, first, parse_concatenation(parser));
    while (take_match_operator(parser->scanner))
        node_add(all, parse_concatenation(parser));
    return all;
}

PatternNode *parse_parenthesized(Parser *parser)
{
    PatternNode *node = parse_pattern(parser);
    scan_expect(parser->scanner, ")");
    return node;
}

PatternNode *parse_number(Parser *parser)
{
    g_autoptr(GByteArray) digits = g_byte_array_new();
    EtfToken number;
    return scan_number(parser->scanner, &number, digits) ? node_literal(parser->pattern, &number)
                                                         : NULL;
}

typedef struct {
    const char *opening;
    EtfKind kind;
    bool is_elixir_only; /* so that it tells the language of the pattern around it */
    const char *example;
} IdentifierForm;

static const IdentifierForm identifier_forms[] = {
    { "<", ETF_PID, false, "<0.97.0>" },
    { "#PID<", ETF_PID, true, "#PID<0.97.0>" },
    { "#Port<", ETF_PORT, false, "#Port<0.5>" },
    { "#Ref<", ETF_REF, false, "#Ref<0.1.2.3>" },
    { "#Reference<", ETF_REF, true, "#Reference<0.1.2.3>" },
};

/* Reads what follows the opening. A number in place of the node's name says nothing outside the
 * node that printed it, so it stands for any node. */
static PatternNode *parse_identifier_numbers(Parser *parser, const IdentifierForm *form)
{
    Scanner *scanner = parser->scanner;
    const char *repeats = form->kind == ETF_PID ? "{2}" : form->kind == ETF_PORT ? "" : "+";
    g_autofree char *shape = g_strdup_printf("^(?:(\\d+)|[^>@]*@[^>]*?)((?:\\.\\d+)%s>)", repeats);
    g_autoptr(GRegex) regex = g_regex_new(shape, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, scanner->at, 0, &match)) {
        scan_fail(scanner, scanner->at - strlen(form->opening), "expected an identifier such as %s",
                  form->example);
        return node_new(parser->pattern, NODE_ANY);
    }
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    bool is_local = *groups[1];
    PatternNode *node = node_new(parser->pattern, NODE_IDENTIFIER);
    node->owned = is_local ? g_strconcat("<0", groups[2], NULL) : g_strconcat("<", groups[0], NULL);
    node->identifier.kind = form->kind;
    node->identifier.spelling = is_local ? ETF_LOCAL : ETF_WITH_NODE;
    node->identifier.numbers = node->owned;
    scanner->at += strlen(groups[0]);
    return node;
}

PatternNode *parse_identifier(Parser *parser)
{
    for (size_t i = 0; i < G_N_ELEMENTS(identifier_forms); i++) {
        const IdentifierForm *form = &identifier_forms[i];
        if ((parser->scanner->is_elixir || !form->is_elixir_only) &&
            scan_take(parser->scanner, form->opening))
            return parse_identifier_numbers(parser, form);
    }
    return NULL;
}

PatternNode *parse_quoted_atom(Parser *parser)
{
    g_autoptr(GString) name = scan_quoted_bytes(parser->scanner);
    EtfAtom atom = { (const uint8_t *)name->str, (uint32_t)name->len, false };
    return node_literal(parser->pattern, &(EtfToken){ .kind = ETF_ATOM, .atom = atom });
}

PatternNode *parse_characters(Parser *parser)
{
    g_autoptr(GArray) characters = scan_quoted(parser->scanner);
    if (characters->len == 0)
        return node_nil(parser->pattern);
    PatternNode *list = node_new(parser->pattern, NODE_LIST);
    for (guint i = 0; i < characters->len; i++) {
        uint32_t character = g_array_index(characters, uint32_t, i) & ~ETF_NOT_A_CHAR;
        node_add(list, node_integer(parser->pattern, character));
    }
    node_add(list, node_nil(parser->pattern));
    return list;
}

PatternNode *parse_list_end(Parser *parser, PatternNode *list)
{
    bool has_tail = scan_take(parser->scanner, "|");
    node_add(list, has_tail ? parse_pattern(parser) : node_nil(parser->pattern));
    if (!scan_take(parser->scanner, "]"))
        scan_fail_expecting(parser->scanner, has_tail ? "']'" : "',', '|' or ']'");
    return list;
}

/* NOLINTNEXTLINE(misc-no-recursion): the pattern's depth is limited */
bool parser_make_constant(PatternNode *node)
{
    if (node->kind == NODE_ANY || node->kind == NODE_VARIABLE || node->kind == NODE_ALL ||
        node->kind == NODE_ONE_OF)
        return false;
    if (node->kind == NODE_MAP)
        node->is_whole_map = true;
    for (guint i = 0; i < node->parts->len; i++) {
        if (!parser_make_constant(node_part(node, i)))
            return false;
    }
    return true;
}

PatternNode *parse_map_key(Parser *parser)
{
    const char *start = scan_next(parser->scanner);
    PatternNode *key = parse_pattern(parser);
    if (!parser_make_constant(key))
        scan_fail(parser->scanner, start, "a map's key can have no variable or wildcard");
    return key;
}

PatternNode *parser_variable(Parser *parser, const char *name, const char *where)
{
    if (g_str_equal(name, "_"))
        return node_new(parser->pattern, NODE_ANY);
    PatternNode *node = node_new(parser->pattern, NODE_VARIABLE);
    if (g_ptr_array_find_with_equal_func(parser->variables, name, g_str_equal, &node->variable))
        return node;
    if (parser->is_in_guard)
        scan_fail(parser->scanner, where, "the variable %s is not in the pattern", name);
    else if (parser->variables->len == PATTERN_MOST_VARIABLES)
        scan_fail(parser->scanner, where, "more than %d variables", PATTERN_MOST_VARIABLES);
    node->variable = parser->variables->len;
    g_ptr_array_add(parser->variables, g_strdup(name));
    return node;
}
