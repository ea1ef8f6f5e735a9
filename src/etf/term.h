/* Helpers for matching a term against a shape and taking it apart. An absent or faulty term matches
 * nothing, so calls can be chained without checks in between. Results borrow the term's bytes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"

#include <string.h>

/* An initializer for an EtfAtom, from a string literal. */
#define ETF_ATOM_OF(literal)                                                                       \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1, false                                     \
    }

/* The size of the span, which can be more than that of the term at its start. */
static inline size_t etf_size(EtfTerm term)
{
    return (size_t)(term.end - term.start);
}

/* Narrows a span to the term that it starts with, so that it can be copied or compared. */
static inline EtfTerm etf_alone(EtfTerm span)
{
    EtfReader reader = etf_reader(span);
    return etf_skip_term(&reader);
}

/* Reads the term's first token. */
static inline bool etf_peek(EtfTerm term, EtfToken *token)
{
    return term.start && (etf_read_if_common(term.start, term.end, token) ||
                          etf_read_token(term.start, term.end, token).status == ETF_OK);
}

/* Whether the term is of this kind. If so, `token` is its first. */
ETF_INLINE bool etf_match(EtfTerm term, EtfKind kind, EtfToken *token)
{
    bool is_common = kind == ETF_ATOM || kind == ETF_TUPLE || kind == ETF_INTEGER;
    return etf_could_be(term, 1u << kind) &&
           ((is_common && etf_read_if_common(term.start, term.end, token)) ||
            etf_read_token(term.start, term.end, token).status == ETF_OK) &&
           token->kind == kind;
}

ETF_INLINE bool etf_is(EtfTerm term, EtfKind kind)
{
    EtfToken token;
    return etf_match(term, kind, &token);
}

static inline bool etf_atom_is(EtfAtom atom, const char *ascii)
{
    return atom.size == strlen(ascii) && memcmp(atom.bytes, ascii, atom.size) == 0;
}

/* Whether `atom` equals `ascii`, which must be all ASCII. Comparing bytes is then enough, because
 * ASCII is the same in both encodings. */
static inline bool etf_atom_is_ascii(EtfAtom atom, EtfAtom ascii)
{
    return atom.size == ascii.size && memcmp(atom.bytes, ascii.bytes, atom.size) == 0;
}

static inline bool etf_is_atom(EtfTerm term, const char *ascii)
{
    EtfToken token;
    return etf_match(term, ETF_ATOM, &token) && etf_atom_is(token.atom, ascii);
}

/* Whether the atom is among `names`, which ends with NULL. */
bool etf_atom_is_one_of(EtfAtom atom, const char *const *names);

/* Compares characters, so the two encodings may differ. */
bool etf_atoms_equal(EtfAtom a, EtfAtom b);

/* Stores a tuple's elements and returns their number. Returns 0 for any other term, and for a tuple
 * with more than `most` elements. To save time the last element is not walked, so its span ends
 * where `term` does. Elements after a faulty one are absent. */
size_t etf_tuple_elements(EtfTerm term, EtfTerm *elements, size_t most);

/* Whether the term is a tuple of exactly this size, which must not be 0. Stores its elements. */
static inline bool etf_tuple(EtfTerm term, EtfTerm *elements, size_t arity)
{
    return etf_could_be(term, 1u << ETF_TUPLE) &&
           etf_tuple_elements(term, elements, arity) == arity;
}

/* Stores up to `most` leading elements of a list, and returns how many. Returns 0 for anything but
 * an ETF_LIST, and so also for a list that is encoded as a string of bytes. */
size_t etf_list_elements(EtfTerm term, EtfTerm *elements, size_t most);

/* Walks through a list of any length. Any term but an ETF_LIST has no elements. */
typedef struct {
    EtfReader reader;
    uint32_t left;
} EtfElements;

EtfElements etf_elements(EtfTerm list);
bool etf_next_element(EtfElements *elements, EtfTerm *element);

/* The value of an atom key in a map, or in a list of {Key, Value}. Absent if there is none. */
EtfTerm etf_lookup(EtfTerm map_or_list, const char *key);

/* Gives the term itself if it is an atom, or a tuple's first element if that is one. */
bool etf_leading_atom(EtfTerm term, EtfAtom *atom);

/* Whether that leading atom is among `names`, which ends with NULL. */
bool etf_leads_with_one_of(EtfTerm term, const char *const *names);
