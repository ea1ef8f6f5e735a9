/* Writes a term without its secrets.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "secrets/knowledge.h"

/* The event's term with a mark for each secret term, and stars for each secret in a text. NULL if
 * it has no secret. The caller frees it. */
GByteArray *secrets_hide(const Secrets *secrets, const TraceEvent *event,
                         const TraceMessage *message);

/* The same for a part of an event. */
GByteArray *secrets_hide_in_term(const Secrets *secrets, EtfTerm term);
