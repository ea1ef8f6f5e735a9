/* What a probe record says.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/term.h"
#include "event/event.h"

#define PROBE_MOST_DETAILS 12

static inline bool trace_is_probe(const TraceEvent *event, const char *name)
{
    return event->kind == EVENT_PROBE && etf_is_atom(event->roles[ROLE_PROBE], name);
}

/* USDT's or LTTng's. message-send-remote only repeats one. */
static inline bool trace_is_send_probe(const TraceEvent *event)
{
    return trace_is_probe(event, "message-send") || trace_is_probe(event, "message_send");
}

/* The value of one of its details; absent if it has none such. */
EtfTerm trace_probe_detail(const TraceEvent *event, const char *key);

/* The same for a number; -1 if it has none such. */
int64_t trace_probe_number(const TraceEvent *event, const char *key);
