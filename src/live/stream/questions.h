/* Gathers what the agent should look at, since it does not read the events itself: the processes
 * and ports that are new in them, a sample of those that get messages, and sockets' addresses.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"

#include <glib.h>

typedef struct Questions Questions;

Questions *questions_new(bool wants_parties, bool wants_receivers);
void questions_free(Questions *questions);

/* Takes each event that is recorded. */
void questions_see(Questions *questions, const TraceEvent *event);

/* `core` is a port, or the reference in a handle of the socket module. */
void questions_add_socket(Questions *questions, EtfTerm core);

/* Returns the encoded term {Parties, Receivers, Sockets}, or NULL if nothing is due. A socket is
 * due at once, and with `is_last` all is. The caller frees the result. */
GByteArray *questions_take(Questions *questions, int64_t now_us, bool is_last);
