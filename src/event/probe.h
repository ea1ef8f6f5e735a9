/* Reads the name and details of a probe event. probes/probe_log.h describes the record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/term.h"
#include "event/event.h"

#define PROBE_MOST_DETAILS 12

static inline bool trace_is_probe(const TraceEvent *event, const char *name)
{
    return event->kind == EVENT_PROBE && etf_is_atom(event->elements[ELEMENT_PROBE], name);
}

/* Whether it is a send, under the name that bpftrace and DTrace use or under LTTng's. The probe
 * message-send-remote does not count, because it repeats a send that has its own probe. */
static inline bool trace_is_send_probe(const TraceEvent *event)
{
    return trace_is_probe(event, "message-send") || trace_is_probe(event, "message_send");
}

/* The value of the probe's detail with this key. Absent if there is none. */
EtfTerm trace_probe_detail(const TraceEvent *event, const char *key);

/* The same as a number. Returns -1 if the detail is missing, negative or no integer. */
int64_t trace_probe_number(const TraceEvent *event, const char *key);
