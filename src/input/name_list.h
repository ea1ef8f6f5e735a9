/* Reads the information files (.ti) in which ttb and inviso list the names of processes. Each entry
 * becomes a record that dbg ignores: {name, Pid, Name} or {name, Pid, Name, Time}. Name is an atom,
 * {global, Term}, an initial call {M, F, Arity}, or [] where a name ends.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* The file must be a FILE_TTB_INFO or FILE_INVISO_INFO, and must outlive the source. */
TraceSource *trace_names_source(TraceFile *file);
