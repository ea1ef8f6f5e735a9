/* The erlterm fields, and which of them each kind of term has.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"

typedef enum {
    TERM_PID,
    TERM_PID_LOCAL,
    TERM_PORT,
    TERM_PORT_LOCAL,
    TERM_REF,
    TERM_REF_LOCAL,
    TERM_REFERENCE,
    TERM_NODE,
    TERM_CREATION,
    TERM_ATOM,
    TERM_TUPLE,
    TERM_TAG,
    TERM_LIST,
    TERM_MAP,
    TERM_ENTRY,
    TERM_PAIR,
    TERM_RECORD,
    TERM_INTEGER,
    TERM_BIGNUM,
    TERM_FLOAT,
    TERM_STRING,
    TERM_BINARY,
    TERM_TEXT,
    TERM_SIZE,
    TERM_BITS,
    TERM_FUN,
    TERM_FUN_CREATOR,
    TERM_FUN_ARITY,
    TERM_TYPE,
    TERM_INFLATED_SIZE,
    TERM_FIELD_COUNT,
} TermField;

extern int term_fields[TERM_FIELD_COUNT];

void term_fields_register(int protocol);

typedef struct {
    TermBytes source;
    const uint8_t *end;
    bool shown;
    uint64_t wanted; /* a bit for each TermField */

} TermRows;

void term_rows_init(TermRows *rows, proto_tree *tree);

static inline bool term_wants(const TermRows *rows, TermField field)
{
    return rows->wanted >> field & 1;
}

/* Adds a token's row and the details below it, but not its children. The row is NULL unless
 * the tree is shown. `subtree` is the row's, and `is_text` says that a list is printable. */
proto_item *term_add_row(const TermRows *rows, proto_tree *tree, const EtfToken *token, int subtree,
                         bool is_text);

/* Adds, hidden, just the fields by which an identifier or a tagged tuple is found. */
void term_add_search_keys(const TermRows *rows, proto_tree *tree, const EtfToken *token);

/* Adds erlterm.pair, if it is wanted and both are scalars; else returns NULL. */
proto_item *term_add_pair(const TermRows *rows, proto_tree *tree, EtfTerm key,
                          const uint8_t *value);

/* The same for a key that the value follows. */
proto_item *term_add_adjacent_pair(const TermRows *rows, proto_tree *tree, const uint8_t *key);

/* The most items that term_add_row adds for a token. */
unsigned term_row_cost(const EtfToken *token);

/* The first element of a tuple, if that is an atom. */
bool term_tag_of(const TermRows *rows, const EtfToken *tuple, EtfToken *tag);
