/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/term.h"

#include "etf/chars.h"

bool etf_atoms_equal(EtfAtom a, EtfAtom b)
{
    if (a.latin1 == b.latin1 || a.size == 0 || b.size == 0)
        return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
    EtfChars left = etf_atom_chars(a), right = etf_atom_chars(b);
    uint32_t from_left, from_right;
    while (etf_next_char(&left, &from_left)) {
        if (!etf_next_char(&right, &from_right) || from_left != from_right)
            return false;
    }
    return !etf_next_char(&right, &from_right);
}

size_t etf_tuple_elements(EtfTerm term, EtfTerm *elements, size_t most)
{
    EtfReader reader = etf_reader(term);
    EtfToken tuple;
    if (!etf_next(&reader, &tuple) || tuple.kind != ETF_TUPLE || tuple.count == 0 ||
        tuple.count > most)
        return 0;
    for (size_t i = etf_split(&reader, elements, tuple.count - 1); i + 1 < tuple.count; i++)
        elements[i] = (EtfTerm){ 0 };
    elements[tuple.count - 1] =
        reader.status == ETF_OK ? (EtfTerm){ reader.at, reader.end } : (EtfTerm){ 0 };
    return tuple.count;
}

size_t etf_list_elements(EtfTerm term, EtfTerm *elements, size_t most)
{
    EtfReader reader = etf_reader(term);
    EtfToken list;
    if (!etf_next(&reader, &list) || list.kind != ETF_LIST)
        return 0;
    return etf_split(&reader, elements, list.count < most ? list.count : most);
}

EtfElements etf_elements(EtfTerm list)
{
    EtfElements elements = { etf_reader(list), 0 };
    EtfToken token;
    if (etf_next(&elements.reader, &token) && token.kind == ETF_LIST)
        elements.left = token.count;
    return elements;
}

bool etf_next_element(EtfElements *elements, EtfTerm *element)
{
    if (elements->left == 0 || elements->reader.status != ETF_OK)
        return false;
    elements->left--;
    *element = etf_skip_term(&elements->reader);
    return true;
}

EtfTerm etf_lookup(EtfTerm map_or_list, const char *key)
{
    EtfElements elements = etf_elements(map_or_list);
    for (EtfTerm element, pair[2]; etf_next_element(&elements, &element);) {
        if (etf_tuple(element, pair, 2) && etf_is_atom(pair[0], key))
            return pair[1];
    }
    EtfReader reader = etf_reader(map_or_list);
    EtfToken map;
    uint32_t entries = etf_next(&reader, &map) && map.kind == ETF_MAP ? map.count : 0;
    for (; entries > 0 && reader.status == ETF_OK; entries--) {
        bool is_sought = etf_is_atom(etf_skip_term(&reader), key);
        EtfTerm value = etf_skip_term(&reader);
        if (is_sought)
            return value;
    }
    return (EtfTerm){ 0 };
}

bool etf_leading_atom(EtfTerm term, EtfAtom *atom)
{
    EtfToken token;
    if (etf_match(term, ETF_TUPLE, &token) && token.count > 0)
        term.start = token.end;
    if (!etf_match(term, ETF_ATOM, &token))
        return false;
    *atom = token.atom;
    return true;
}

bool etf_atom_is_one_of(EtfAtom atom, const char *const *names)
{
    while (*names && !etf_atom_is(atom, *names))
        names++;
    return *names != NULL;
}

bool etf_leads_with_one_of(EtfTerm term, const char *const *names)
{
    EtfAtom atom;
    return etf_leading_atom(term, &atom) && etf_atom_is_one_of(atom, names);
}
