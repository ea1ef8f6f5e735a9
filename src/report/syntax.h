/* The language in which a trace is shown, unless the user has chosen one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"
#include "syntax/print.h"

/* Elixir's for a trace of Elixir, and else Erlang's, as also if `analysis` is NULL. It goes by the
 * frames that have been analysed, so it can change during a single pass. It takes constant time. */
static inline const EtfSyntax *report_likely_syntax(const Analysis *analysis)
{
    return analysis && analysis_is_of_elixir(analysis) ? &etf_elixir : &etf_erlang;
}
