/* The information files of ttb and inviso, as records that dbg ignores:
 * {name, Pid, Name} and {name, Pid, Name, Time}. Name is an atom, {global, Term},
 * an initial call {M, F, Arity}, or [] where a name ends.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* Borrows the file. */
TraceSource *trace_names_source(TraceFile *file);
