/* What the messages to and from a supervisor say about its children.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/term.h"

/* Whether this request to a supervisor starts a child. Gives the child's id, which is absent if the
 * children of that supervisor have none. */
bool trace_starts_child(EtfTerm request, EtfTerm *id);

/* The child in the reply to such a request. Absent if none was started. */
EtfTerm trace_started_child(EtfTerm reply);

/* The child's reason in {shutdown, {failed_to_start_child, Id, Reason}}. Absent for any other term,
 * and if the child's name was taken, since it then ends normally. */
EtfTerm trace_start_failure(EtfTerm reason);

/* An element of the reply to which_children. */
typedef struct {
    EtfTerm id; /* absent if the children of that supervisor have none */
    EtfTerm pid;
    EtfAtom module; /* its callback module; `bytes` is NULL if the list does not tell it */
    bool is_supervisor;
} TraceChild;

/* False unless the element is of a child that is running. */
bool trace_child_parse(TraceChild *child, EtfTerm element);
