/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/ttb_info.h"

#include "etf/envelope.h"
#include "etf/term.h"

#include <glib.h>

/* The term that takes `size` bytes at `at`, without its version byte. Absent unless it is all
 * there. */
static EtfTerm ttb_term(TraceWindow *window, size_t at, size_t size)
{
    if (size < 2 || trace_window_fill(window, at + size) < at + size ||
        trace_window_bytes(window)[at] != ETF_VERSION)
        return (EtfTerm){ 0 };
    return (EtfTerm){ trace_window_bytes(window) + at + 1, trace_window_bytes(window) + at + size };
}

bool trace_starts_ttb_info(TraceWindow *window, EtfAtom *node)
{
    EtfTerm pair[2];
    EtfToken name;
    if (trace_window_fill(window, 2) < 2 || trace_window_bytes(window)[1] != ETF_VERSION ||
        !etf_tuple(ttb_term(window, 1, *trace_window_bytes(window)), pair, 2) ||
        !etf_is_atom(pair[0], "node") || !etf_match(pair[1], ETF_ATOM, &name))
        return false;
    *node = name.atom;
    return true;
}

EtfTerm trace_next_ttb_term(TraceWindow *window)
{
    EtfTerm pair[2];
    EtfToken size;
    if (trace_window_fill(window, 1) == 0)
        return (EtfTerm){ 0 };
    size_t length = *trace_window_bytes(window);
    EtfTerm term = ttb_term(window, 1, length);
    if (etf_tuple(term, pair, 2) && etf_is_atom(pair[0], "$size") &&
        etf_match(pair[1], ETF_INTEGER, &size))
        term =
            ttb_term(window, 1 + length, (size_t)CLAMP(size.integer, 0, (int64_t)ETF_SIZE_LIMIT));
    if (term.start)
        trace_window_consume(window, (size_t)(term.end - trace_window_bytes(window)));
    return term;
}
