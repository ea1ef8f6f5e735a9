/* The terms of a pattern in Elixir's syntax.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/alias.h"
#include "syntax/pattern/parser.h"

static bool sees_quote(Scanner *scanner)
{
    return scan_sees(scanner, "\"") || scan_sees(scanner, "'");
}

/* A word or quoted text, as it follows the colon of an atom or precedes that of a key. */
static PatternNode *parse_name(Parser *parser)
{
    if (sees_quote(parser->scanner))
        return parse_quoted_atom(parser);
    g_autofree char *word = scan_word(parser->scanner);
    return word ? node_atom(parser->pattern, word) : NULL;
}

/* Reads "key:". NULL, with nothing read, if something else comes next. */
static PatternNode *parse_key(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    const char *start = scanner->at;
    PatternNode *key = parse_name(parser);
    if (key && *scanner->at == ':') {
        scanner->at++;
        return key;
    }
    if (!scanner->fault)
        scanner->at = start;
    return NULL;
}

/* Reads the value of `key` and the pairs that follow, and adds them to the list as tuples. */
static void parse_keywords(Parser *parser, PatternNode *key, PatternNode *list)
{
    for (; key; key = parse_key(parser)) {
        node_add(list, node_of_two(parser->pattern, NODE_TUPLE, key, parse_pattern(parser)));
        if (!scan_take(parser->scanner, ","))
            return;
    }
    scan_fail_expecting(parser->scanner, "another 'key: value'");
}

static PatternNode *parse_tuple(Parser *parser)
{
    PatternNode *tuple = node_new(parser->pattern, NODE_TUPLE);
    while (scan_next_item(parser->scanner, tuple->parts->len == 0, "}")) {
        PatternNode *key = parse_key(parser);
        PatternNode *element = key ? node_new(parser->pattern, NODE_LIST) : parse_pattern(parser);
        if (key) {
            parse_keywords(parser, key, element);
            node_add(element, node_nil(parser->pattern));
        }
        node_add(tuple, element);
    }
    return tuple;
}

static PatternNode *parse_list(Parser *parser)
{
    if (scan_take(parser->scanner, "]"))
        return node_nil(parser->pattern);
    PatternNode *list = node_new(parser->pattern, NODE_LIST);
    do {
        PatternNode *key = parse_key(parser);
        if (key)
            parse_keywords(parser, key, list);
        else
            node_add(list, parse_pattern(parser));
    } while (scan_take(parser->scanner, ","));
    return parse_list_end(parser, list);
}

static PatternNode *parse_entries(Parser *parser, PatternNode *map)
{
    for (bool is_first = true; scan_next_item(parser->scanner, is_first, "}"); is_first = false) {
        PatternNode *key = parse_key(parser);
        if (!key) {
            key = parse_map_key(parser);
            scan_expect(parser->scanner, "=>");
        }
        node_add(map, key);
        node_add(map, parse_pattern(parser));
    }
    return map;
}

static PatternNode *parse_struct(Parser *parser)
{
    const char *start = scan_next(parser->scanner);
    PatternNode *name = parse_term(parser);
    if (name->kind != NODE_ANY && name->kind != NODE_VARIABLE && !node_is_literal(name, ETF_ATOM))
        scan_fail(parser->scanner, start, "expected a struct's name, a variable or _");
    scan_expect(parser->scanner, "{");
    return parse_entries(parser, node_struct(parser->pattern, name));
}

/* name(field: value), as the macros of Elixir's Record module have it. */
static PatternNode *parse_record(Parser *parser, const char *name, const char *where)
{
    PatternNode *fields = node_new(parser->pattern, NODE_MAP);
    while (scan_next_item(parser->scanner, fields->parts->len == 0, ")")) {
        PatternNode *key = parse_key(parser);
        if (!key) {
            scan_fail_expecting(parser->scanner, "a record's 'field: value'");
            break;
        }
        node_add(fields, key);
        node_add(fields, parse_pattern(parser));
    }
    return parser_record(parser, node_atom(parser->pattern, name), fields, where);
}

/* Shop.Order is the atom 'Elixir.Shop.Order'. Its first word has been read. */
static PatternNode *parse_alias(Parser *parser, const char *first)
{
    Scanner *scanner = parser->scanner;
    g_autoptr(GString) name = g_string_new(g_str_equal(first, "Elixir") ? "" : ETF_ALIAS_PREFIX);
    g_string_append(name, first);
    while (scanner->at[0] == '.' && g_ascii_isupper(scanner->at[1])) {
        scanner->at++;
        g_autofree char *word = scan_word(scanner);
        g_string_append_printf(name, ".%s", word);
    }
    return node_atom(parser->pattern, name->str);
}

static PatternNode *parse_word(Parser *parser)
{
    static const char *const bare_atoms[] = { "nil", "true", "false", NULL };
    const char *start = scan_next(parser->scanner);
    g_autofree char *word = scan_word(parser->scanner);
    if (!word)
        return NULL;
    if (g_ascii_isupper(*word))
        return parse_alias(parser, word);
    if (g_strv_contains(bare_atoms, word))
        return node_atom(parser->pattern, word);
    if (*parser->scanner->at == '(' && !parser->is_in_guard && scan_take(parser->scanner, "("))
        return parse_record(parser, word, start);
    return parser_variable(parser, word, start);
}

static PatternNode *parse_string(Parser *parser)
{
    g_autoptr(GString) bytes = scan_quoted_bytes(parser->scanner);
    return node_bytes(parser->pattern, bytes->str, bytes->len);
}

PatternNode *parse_elixir_term(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    if (scan_take(scanner, "{"))
        return parse_tuple(parser);
    if (scan_take(scanner, "["))
        return parse_list(parser);
    if (scan_take(scanner, "("))
        return parse_parenthesized(parser);
    if (scan_take(scanner, "<<"))
        return parse_binary(parser);
    if (scan_take(scanner, "%{"))
        return parse_entries(parser, node_new(parser->pattern, NODE_MAP));
    if (scan_take(scanner, "%"))
        return parse_struct(parser);
    if (scan_take(scanner, ":"))
        return parse_name(parser);
    if (scan_sees(scanner, "\""))
        return parse_string(parser);
    if (scan_take(scanner, "~c") || scan_sees(scanner, "'"))
        return sees_quote(scanner) ? parse_characters(parser) : NULL;
    PatternNode *node = parse_identifier(parser);
    node = node ? node : parse_number(parser);
    return node ? node : parse_word(parser);
}
