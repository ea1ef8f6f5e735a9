/* Finds the exception and the user's own code in a stack trace that has been logged as text.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/log.h"

/* Adds about `size` bytes of the log's text. If that has a stack trace in the form of Elixir's
 * Exception.format or of erl_error:format_exception, its innermost frame of the user's own code is
 * added whole: "KeyError in Shop.Cart.total/1 (lib/shop/cart.ex:12): key :sum not found". */
void trace_add_logged_error(Text *text, const TraceLog *log, size_t size, const EtfStyle *style);
