/* What happened in an event, in a few words, for a packet list, a diagram or a problem.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "event/protocol.h"
#include "syntax/print.h"

/* What happened, without the parties: "CALL {get,1}". `message` is the event's, if it has one. */
void trace_add_summary(Text *text, const TraceEvent *event, const TraceMessage *message,
                       const EtfStyle *style);
