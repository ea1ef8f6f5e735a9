/* The marks that our recorder leaves where it has cut a term. docs/safety.md lists them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/bytes.h"
#include "etf/term.h"

#define TERM_CUT_MARK "$erltrace_cut"

/* Every mark holds one of these atoms. The second is in the recordings of format 2. */
static inline bool trace_is_cut_atom(EtfAtom atom)
{
    return etf_atom_is(atom, TERM_CUT_MARK) || etf_atom_is(atom, "$erltrace_too_large");
}

/* A quick test, which is never wrong when it says no. */
static inline bool trace_may_have_cut(EtfTerm term)
{
    static const char start[] = "$erltrace_";
    return term.start && bytes_contain(term.start, etf_size(term), start, sizeof start - 1);
}

/* Whether a mark stands anywhere in the term. */
static inline bool trace_has_cut(EtfTerm term)
{
    EtfReader reader = etf_reader(trace_may_have_cut(term) ? term : (EtfTerm){ 0 });
    for (EtfToken token; etf_next(&reader, &token);) {
        if (token.kind == ETF_ATOM && trace_is_cut_atom(token.atom))
            return true;
    }
    return false;
}

/* Whether the term is one of those atoms, or a tuple that starts with one. */
static inline bool trace_is_term_cut(EtfTerm term)
{
    EtfAtom label;
    return etf_leading_atom(term, &label) && trace_is_cut_atom(label);
}

/* What is left of a binary or a string that was cut. Absent for any other mark. */
static inline EtfTerm trace_term_cut_start(EtfTerm mark)
{
    EtfTerm parts[3];
    size_t count = etf_tuple_elements(mark, parts, 3);
    return count >= 2 && etf_is_atom(parts[0], TERM_CUT_MARK) ? parts[count - 1] : (EtfTerm){ 0 };
}
