/* Looks at the shape of a term. An absent or faulty term matches nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"

#include <string.h>

#define ETF_ATOM_OF(literal)                                                                       \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1, false                                     \
    }

static inline size_t etf_size(EtfTerm term)
{
    return (size_t)(term.end - term.start);
}

/* Reads the term's first token. */
static inline bool etf_peek(EtfTerm term, EtfToken *token)
{
    EtfReader reader = etf_reader(term);
    return etf_next(&reader, token);
}

static inline bool etf_match(EtfTerm term, EtfKind kind, EtfToken *token)
{
    return etf_peek(term, token) && token->kind == kind;
}

static inline bool etf_is(EtfTerm term, EtfKind kind)
{
    EtfToken token;
    return etf_match(term, kind, &token);
}

static inline bool etf_atom_is(EtfAtom atom, const char *ascii)
{
    return atom.size == strlen(ascii) && memcmp(atom.bytes, ascii, atom.size) == 0;
}

/* ASCII is the same in both encodings. */
static inline bool etf_atom_is_ascii(EtfAtom atom, EtfAtom ascii)
{
    return atom.size == ascii.size && memcmp(atom.bytes, ascii.bytes, atom.size) == 0;
}

static inline bool etf_is_atom(EtfTerm term, const char *ascii)
{
    EtfToken token;
    return etf_match(term, ETF_ATOM, &token) && etf_atom_is(token.atom, ascii);
}

/* Compares characters, so the two encodings may differ. */
bool etf_atoms_equal(EtfAtom a, EtfAtom b);

/* Gives the elements of a tuple and their number; 0 for any other term, or more than `most`.
 * The last element is not walked: it ends where `term` does. */
size_t etf_tuple_elements(EtfTerm term, EtfTerm *elements, size_t most);

static inline bool etf_tuple(EtfTerm term, EtfTerm *elements, size_t arity)
{
    return etf_tuple_elements(term, elements, arity) == arity;
}

/* Gives up to `most` leading elements of a list stored with LIST_EXT, and how many it gave. */
size_t etf_list_elements(EtfTerm term, EtfTerm *elements, size_t most);

/* The atom that a term is, or that a tuple starts with. */
bool etf_leading_atom(EtfTerm term, EtfAtom *atom);
