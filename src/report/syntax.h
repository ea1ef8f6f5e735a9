/* The language in which a trace is shown.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"
#include "syntax/print.h"

/* Elixir's for a trace of Elixir, and else Erlang's, as also if `analysis` is NULL. It goes by the
 * frames that have been analysed, so it can change during a single pass. It takes constant time. */
const EtfSyntax *report_likely_syntax(const Analysis *analysis);

/* The analysis keeps names and functions as filters spell them. This adds one in the style's
 * syntax, so that Elixir has Shop.Cart, Shop.Cart.total/1 and :lists.seq/2. Any other text is added
 * as it is. */
void report_add_name(Text *text, const char *name, const EtfStyle *style);
