/* The framing of ttb's information files (.ti), which is not that of a trace: each term follows
 * a length of one byte, and a longer term is announced by a short one, {'$size', Length}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"
#include "framing/window.h"

/* Whether the stream starts with ttb's {node, Node}. If so, `node` points into the window. Consumes
 * nothing, and reads only a few bytes of any other stream. */
bool trace_starts_ttb_info(TraceWindow *window, EtfAtom *node);

/* Consumes the next term and returns it, valid until the window is filled again. At the end of the
 * file, and where it is damaged, the term is absent and nothing is consumed. */
EtfTerm trace_next_ttb_term(TraceWindow *window);
