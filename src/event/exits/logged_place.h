/* Finds the exception and the user's own code in a stack trace that has been logged.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/callers.h"
#include "event/log.h"

/* Gives the error and its place from a report of OTP's, or from an argument of a format. False if
 * the log has no stack trace there. */
bool trace_log_crash(const TraceLog *log, EtfTerm *error, TracePlace *place);

/* Adds about `size` bytes of the log's text. If that has a stack trace in the form of Elixir's
 * Exception.format or of erl_error:format_exception, its innermost frame of the user's own code is
 * added whole: "KeyError in Shop.Cart.total/1 (lib/shop/cart.ex:12): key :sum not found". */
void trace_add_logged_error(Text *text, const TraceLog *log, size_t size, const EtfStyle *style);
