/* Finds terms by their shape, which is given as a pattern in Erlang's or Elixir's syntax.
 * docs/patterns.md describes the language. Only a pattern's own nesting, which is limited, causes
 * recursion: a term may be of any depth, and any bytes are safe to search.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/print.h"

typedef struct EtfPattern EtfPattern;

/* Reads the text in the style's syntax and, if that fails, in the other. The style's records give
 * record patterns their fields. The result borrows nothing. On failure it is NULL, and the error's
 * message has the position and the cause. */
EtfPattern *etf_pattern_new(const char *text, const EtfStyle *style, GError **error);
void etf_pattern_free(EtfPattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EtfPattern, etf_pattern_free)

typedef struct {
    EtfTerm bytes; /* within the term that was searched */
    /* If not, the bytes are one element of a string, or a compressed binary with the match in it.
     */
    bool is_encoding;
} EtfMatch;

/* Stores up to `most` of the matching terms, in the order of their bytes, and returns how many. It
 * looks at `term`, at all its parts and at the terms inside its binaries. The rest of a list is no
 * part by itself, and a term that is cut short or faulty matches nothing, though its parts may. */
size_t etf_pattern_find(const EtfPattern *pattern, EtfTerm term, EtfMatch *matches, size_t most);

/* Adds to an array of EtfAtom the atoms that every match has, in bytes that are the same in each
 * encoding. They borrow from the pattern. */
void etf_pattern_add_clues(const EtfPattern *pattern, GArray *clues);

static inline bool etf_pattern_occurs(const EtfPattern *pattern, EtfTerm term)
{
    return etf_pattern_find(pattern, term, &(EtfMatch){ 0 }, 1) > 0;
}
