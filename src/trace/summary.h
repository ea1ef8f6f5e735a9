/* Events in a few words, for a packet list or a diagram.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/print.h"
#include "trace/event.h"
#include "trace/protocol.h"

/* What happened, without the parties: "CALL {get,1}". `message` is the event's, if it has one. */
void trace_add_summary(Text *text, const TraceEvent *event, const TraceMessage *message,
                       const EtfStyle *style);

/* "badarith in calc:divide/2": an exit reason with only the top of its stack. */
void trace_add_reason(Text *text, EtfTerm reason, const EtfStyle *style);

/* Whether the top of an exit reason's stack has a function of this name. */
bool trace_reason_passes_through(EtfTerm reason, const char *function);

/* A party as filters spell it: an identifier with its node, a bare name, or {Name,Node}. */
void trace_add_party(Text *text, EtfTerm party);

/* "jid:decode/1", as filters spell it. */
void trace_add_mfa(Text *text, const TraceMfa *mfa);

/* The node of the traced process; `bytes` is NULL if there is none. */
EtfAtom trace_event_node(const TraceEvent *event);

/* Calls `visit` for each {Key, Words} of a collection's list. */
typedef void TraceHeapVisit(void *data, EtfAtom key, const EtfToken *words);
void trace_visit_heap(EtfTerm list, TraceHeapVisit *visit, void *data);
