/* What our recorder finds out about a process, and writes as {process, Pid, Facts, Time}.
 * docs/evidence.md lists the facts.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

/* Each is absent unless the record has it. They borrow its bytes. */
typedef struct {
    EtfTerm name, label;
    EtfTerm keys; /* a list of {registry, Registry, Key}, {gproc, Key} and {global, Name} */
    EtfTerm initial_call;
    EtfTerm running; /* a function of its stack, if the initial call says nothing */
    EtfTerm supervisor, child_id;
    EtfTerm parent; /* the linked parent, where it is not known whether that is a supervisor */
    EtfTerm links;
    EtfTerm queue_length;
    EtfTerm driver; /* of a port */
} TraceFacts;

/* Facts that it does not know are passed over. */
TraceFacts trace_facts_parse(EtfTerm list);
