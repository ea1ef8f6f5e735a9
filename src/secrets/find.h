/* Finds the secrets in a term. docs/secrets.md has the rules. They look at the term and not at who
 * has it, so both ends of a message come out equal.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "secrets/in_text.h"

/* The secrets of an event, whose message is given parsed: an array of Secret in order, none of
 * which overlap. NULL if it has none. */
GArray *secrets_find(const Secrets *secrets, const TraceEvent *event, const TraceMessage *message);

/* The same for a part of an event. */
GArray *secrets_find_in_term(const Secrets *secrets, EtfTerm term);

/* Whether the term is or starts with a module whose results and states are secret. */
bool secrets_is_their_module(EtfTerm module);

/* Whether any of the secrets that one of those has found lies in the span, wholly or in part. */
bool secrets_overlap(const GArray *found, EtfTerm span);
