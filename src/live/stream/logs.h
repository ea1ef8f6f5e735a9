/* What is kept of a log event. A server's state may be huge or secret, so crash reports lose it.
 * The agent's hook has left it out where a pattern can; this finds it in the other places.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/stream/terms.h"

/* Appends what is kept of logger's `msg`. */
void logs_trim(GByteArray *out, EtfTerm message);
