/* Gives filters a term's identifiers and tags where it has no tree: past a limit, or for speed.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/term_rows.h"
#include "etf/reader.h"

typedef struct {
    const TermRows *rows;
    wmem_allocator_t *pool;
    wmem_map_t *seen;
    unsigned tags;
    bool full; /* something had to be left out */
} TermSearch;

/* Adds a token's search keys, hidden, unless an equal token has had them added. */
void term_search_add(TermSearch *search, proto_tree *tree, const EtfToken *token);

/* Does all of a tree's work, if only search keys are wanted and the term is short and has fewer
 * than `most_levels` containers. Otherwise adds nothing, and returns false. */
bool term_search_instead_of_tree(const TermRows *rows, proto_tree *tree, EtfTerm term,
                                 size_t most_levels);
