/* An exit reason in a few words. The exception and its place come first, and what may be long is
 * cut so that they are not.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/callers.h"
#include "syntax/print.h"

/* The bytes that a line gives to an error's term or message. */
#define ERROR_SIZE 100

/* "badarith in calc:divide/2 (calc.erl:7)": an exit reason with only the place to blame. */
void trace_add_reason(Text *text, EtfTerm reason, const EtfStyle *style);

/* The same, with a name for the server if the reason is that a call to it failed. */
void trace_add_callers_reason(Text *text, EtfTerm reason, const char *server_name,
                              const EtfStyle *style);

/* The same for a reason that has been split. */
void trace_add_error_and_place(Text *text, EtfTerm error, const TracePlace *place,
                               const EtfStyle *style);
