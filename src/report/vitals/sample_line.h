/* What one of our recorder's samples says, in a few words.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "syntax/print.h"

/* Adds what follows the verb, such as " for 2.50 s in shop:wait/0 (shop.erl:12)". */
void trace_add_sample(Text *text, const TraceEvent *sample, const EtfStyle *style);
