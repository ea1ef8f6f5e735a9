/* Declares the erlterm fields, and adds those of a single token to the tree. A token's "row" is the
 * item that stands for it in the tree. Its other fields are details below that row. term_tree.c
 * decides where the rows go.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"

/* Indexes into term_fields. Each _LOCAL field must directly follow the field that it varies. */
typedef enum {
    TERM_PID,
    TERM_PID_LOCAL,
    TERM_PORT,
    TERM_PORT_LOCAL,
    TERM_REF,
    TERM_REF_LOCAL,
    TERM_REFERENCE, /* a reference with its words in file order */
    TERM_NODE,
    TERM_CREATION,
    TERM_ATOM,
    TERM_TUPLE,
    TERM_TAG,
    TERM_LIST,
    TERM_MAP,
    TERM_STRUCT,
    TERM_ENTRY,
    TERM_ENTRY_TEXT,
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

/* What stays the same for all the rows of one term. */
typedef struct {
    TermBytes source;
    const uint8_t *end; /* of the term's bytes in `source` */
    bool shown;         /* the tree is displayed, and not only filtered */
    uint64_t wanted;    /* a bit for each TermField that is worth adding */
} TermRows;

/* Sets `shown` and `wanted`. The caller sets `source` and `end`. */
void term_rows_init(TermRows *rows, proto_tree *tree);

static inline bool term_wants(const TermRows *rows, TermField field)
{
    return rows->wanted >> field & 1;
}

/* Adds a token's row and the details below it, but not its children. Returns the row if the tree is
 * shown; otherwise the wanted fields go straight into `tree`, and it returns NULL. `subtree` is the
 * subtree type for the row, and `is_text` says that a list is printable. */
proto_item *term_add_row(const TermRows *rows, proto_tree *tree, const EtfToken *token, int subtree,
                         bool is_text);

/* Adds the same fields, all hidden. */
void term_add_without_row(const TermRows *rows, proto_tree *tree, const EtfToken *token);

/* Adds the fields of the map entry that starts at `key`. In a tree that is shown, the item that it
 * returns is the entry's row: its erlterm.pair if it has one. */
proto_item *term_add_entry(const TermRows *rows, proto_tree *tree, const uint8_t *key);

/* The term that a row stands for; of an entry, its value. Absent for an item that is no row. */
EtfTerm term_of_row(const field_info *row);

/* Adds just a token's "search keys", as hidden items. Those are the spellings of a pid, port or
 * reference, or the tag of a tuple or record. */
void term_add_search_keys(const TermRows *rows, proto_tree *tree, const EtfToken *token);

/* Adds erlterm.pair as "key=value", if that field is wanted and both terms are scalars or text.
 * Otherwise returns NULL. `value` points into the term, but `key` may be a record's field name from
 * elsewhere. */
proto_item *term_add_pair(const TermRows *rows, proto_tree *tree, EtfTerm key,
                          const uint8_t *value);

/* How many tree items a token of this kind counts as. */
unsigned term_row_cost(const EtfToken *token);

/* The first element of a tuple, if that is an atom. */
bool term_tag_of(const TermRows *rows, const EtfToken *tuple, EtfToken *tag);
