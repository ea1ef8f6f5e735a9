/* The terms of a pattern in Erlang's syntax.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/parser.h"

static PatternNode *parse_tuple(Parser *parser)
{
    PatternNode *tuple = node_new(parser->pattern, NODE_TUPLE);
    while (scan_next_item(parser->scanner, tuple->parts->len == 0, "}"))
        node_add(tuple, parse_pattern(parser));
    return tuple;
}

static PatternNode *parse_list(Parser *parser)
{
    if (scan_take(parser->scanner, "]"))
        return node_nil(parser->pattern);
    PatternNode *list = node_new(parser->pattern, NODE_LIST);
    do
        node_add(list, parse_pattern(parser));
    while (scan_take(parser->scanner, ","));
    return parse_list_end(parser, list);
}

/* Erlang allows only := in a pattern. With => too, a map can be pasted as it was printed. */
static PatternNode *parse_map(Parser *parser)
{
    PatternNode *map = node_new(parser->pattern, NODE_MAP);
    while (scan_next_item(parser->scanner, map->parts->len == 0, "}")) {
        node_add(map, parse_map_key(parser));
        if (!scan_take(parser->scanner, "=>"))
            scan_expect(parser->scanner, ":=");
        node_add(map, parse_pattern(parser));
    }
    return map;
}

/* NULL if no atom comes next. */
static PatternNode *parse_atom(Parser *parser)
{
    const char *start = scan_next(parser->scanner);
    if (*start == '\'')
        return parse_quoted_atom(parser);
    if (*start == '_' || g_unichar_isupper(g_utf8_get_char(start)))
        return NULL;
    g_autofree char *word = scan_word(parser->scanner);
    return word ? node_atom(parser->pattern, word) : NULL;
}

static PatternNode *parse_name(Parser *parser, const char *what)
{
    PatternNode *name = parse_atom(parser);
    if (name)
        return name;
    scan_fail_expecting(parser->scanner, what);
    return node_atom(parser->pattern, "");
}

static PatternNode *parse_record(Parser *parser)
{
    const char *start = scan_next(parser->scanner);
    PatternNode *name = parse_name(parser, "'{' or a record's name");
    PatternNode *fields = node_new(parser->pattern, NODE_MAP);
    scan_expect(parser->scanner, "{");
    while (scan_next_item(parser->scanner, fields->parts->len == 0, "}")) {
        node_add(fields, parse_name(parser, "a field's name"));
        scan_expect(parser->scanner, "=");
        node_add(fields, parse_pattern(parser));
    }
    return parser_record(parser, name, fields, start);
}

static PatternNode *parse_variable(Parser *parser)
{
    const char *start = scan_next(parser->scanner);
    g_autofree char *name = scan_word(parser->scanner);
    return name ? parser_variable(parser, name, start) : NULL;
}

PatternNode *parse_erlang_term(Parser *parser)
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
    if (scan_sees(scanner, "\""))
        return parse_characters(parser);
    PatternNode *node = parse_identifier(parser);
    if (!node && scan_take(scanner, "#"))
        return scan_take(scanner, "{") ? parse_map(parser) : parse_record(parser);
    node = node ? node : parse_number(parser);
    node = node ? node : parse_atom(parser);
    return node ? node : parse_variable(parser);
}
