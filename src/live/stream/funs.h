/* A tracer cannot tell what a closure holds or how large that is, so it writes only the closure's
 * name, as {'$erltrace_fun', <<"#Fun<Module.Index.Hash>">>}. This makes a fun of that again, which
 * prints and compares as the original did. Its one free variable is '$erltrace_left_out'.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/stream/terms.h"

/* Appends the event's term with its funs restored. False if it has none, and nothing is appended.
 */
bool funs_restore(GByteArray *out, const TraceEvent *event);
