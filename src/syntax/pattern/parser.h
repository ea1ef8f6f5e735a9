/* What the parsers of the two languages share. They descend recursively, and parser_enter limits
 * how far. No function fails by its result: after a failure the scanner has the fault, and the
 * nodes that are returned mean nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/pattern/nodes.h"
#include "syntax/pattern/scanner.h"

typedef struct Parser Parser;

/* Reads a term with no operator around it. NULL, with nothing read, if none starts here. */
typedef PatternNode *ParseTerm(Parser *parser);

struct Parser {
    Scanner *scanner;
    EtfPattern *pattern;
    const EtfRecords *records; /* may be NULL */
    ParseTerm *term;           /* of the language */
    GPtrArray *variables;      /* their names, by number */
    unsigned depth;
    bool is_in_guard; /* where no variable is new */
};

ParseTerm parse_erlang_term, parse_elixir_term;

/* Goes one level deeper, or fails. If it returns true, call parser_leave later. */
bool parser_enter(Parser *parser);
void parser_leave(Parser *parser);

/* A term, which must be there. */
PatternNode *parse_term(Parser *parser);

/* A term and the operators that follow it: =, ++ and <>. */
PatternNode *parse_pattern(Parser *parser);

/* What follows "when". */
PatternNode *parse_guard(Parser *parser);

/* Like ParseTerm, these give NULL if something else comes next. */
PatternNode *parse_number(Parser *parser);
PatternNode *parse_identifier(Parser *parser);

/* These start at the opening quote. */
PatternNode *parse_quoted_atom(Parser *parser);
PatternNode *parse_characters(Parser *parser);

/* These start after the opening bracket. */
PatternNode *parse_parenthesized(Parser *parser);
PatternNode *parse_binary(Parser *parser);

/* Ends a list after its elements: reads "| Tail]" or "]". */
PatternNode *parse_list_end(Parser *parser, PatternNode *list);

PatternNode *parse_map_key(Parser *parser);

/* `where` is the place of the name in the text. */
PatternNode *parser_variable(Parser *parser, const char *name, const char *where);

/* The tuples that a record stands for. The parts of `fields` are names and values in turn. */
PatternNode *parser_record(Parser *parser, PatternNode *name, const PatternNode *fields,
                           const char *where);

/* Makes a node stand for one value, as a map's key does. False if it has a variable or wildcard. */
bool parser_make_constant(PatternNode *node);
