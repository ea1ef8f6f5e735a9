/* How parties and functions are spelled in filter values. Scripts rely on these spellings, so
 * they do not follow the preference for Erlang or Elixir syntax.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "syntax/text.h"

/* Adds a sender or recipient: a pid, port or reference with its node, a name without quotes, or
 * {Name,Node}. */
void trace_add_party(Text *text, EtfTerm party);

/* Such as "jid:decode/1". */
void trace_add_mfa(Text *text, const TraceMfa *mfa);
