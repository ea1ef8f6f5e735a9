/* Keeps the part of a term that the tree cannot show within reach of filters.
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
