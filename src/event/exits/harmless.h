/* The exit reasons that are no crash. OTP and Elixir end many healthy processes with a reason other
 * than normal, often to hand a result to whoever monitors them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

/* `initial_call` is as trace_add_initial_call writes it, or NULL if it is not known. */
bool trace_exit_is_harmless(EtfTerm reason, const char *initial_call);
