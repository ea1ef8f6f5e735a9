/* Follows an exit along links to the processes that died of it. An exit signal has no event of its
 * own, so an exit is taken to follow from that of a linked process with an equal reason.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "analysis/guess.h"
#include "etf/term.h"

typedef struct ExitTracker ExitTracker;

ExitTracker *exits_new(const Basics *basics);
void exits_free(ExitTracker *tracker);
void exits_track(ExitTracker *tracker, const Event *event);

/* The linked process whose exit this one died of, or NO_PROCESS. */
ProcessId exits_followed(const ExitTracker *tracker, ProcessId process);

/* The first process of its chain to exit, which may be itself. NO_PROCESS while it lives. */
ProcessId exits_first_of_chain(const ExitTracker *tracker, ProcessId process);

/* Whether the trace has shown a link between the two, or the end of one. */
bool exits_were_linked(const ExitTracker *tracker, ProcessId one, ProcessId other);

/* The nodes_hash_term of the reason of a process that has exited. */
uint64_t exits_reason_hash(const ExitTracker *tracker, ProcessId process);

/* The reasons with which a supervisor ends a child, and an owner its task. */
static inline bool is_reason_of_stop(EtfTerm reason)
{
    return etf_is_atom(reason, "shutdown") || etf_is_atom(reason, "killed");
}

/* Only an exit has these. */
typedef struct {
    FrameNumber root_in;   /* the first exit of its chain, which may be itself */
    uint32_t linked_exits; /* on that first exit: how many processes followed it */
} ExitFindings;

Guesses exits_find(const ExitTracker *tracker, EventId event, ExitFindings *found);
