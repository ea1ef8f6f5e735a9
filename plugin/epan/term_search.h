/* Lets filters find a term's pids, ports, references and tags without a tree, by adding them as
 * hidden items. This serves the part of a term that is past the tree's limits, and is also a
 * shortcut when a filter asks for nothing else.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/term_rows.h"
#include "etf/reader.h"

/* The state for one term. Set `rows` and `pool`, and zero the rest. */
typedef struct {
    const TermRows *rows;
    wmem_allocator_t *pool;
    wmem_map_t *seen; /* the encodings whose keys have been added */
    unsigned tags;    /* how many tags have been counted against their share of the items */
    bool full;        /* a key was left out, to stay within Wireshark's limit on items */
} TermSearch;

/* Adds a token's search keys, hidden, unless an equal token has had them added. */
void term_search_add(TermSearch *search, proto_tree *tree, const EtfToken *token);

/* Adds the term's search keys and returns true, if that gives filters all that a tree would. It
 * does if no other field is wanted, and the term has few keys, holds no term in a binary and has
 * too few containers to nest `most_levels` deep. Otherwise it adds nothing and returns false. */
bool term_search_instead_of_tree(const TermRows *rows, proto_tree *tree, EtfTerm term,
                                 size_t most_levels);
