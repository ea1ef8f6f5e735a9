/* Works out the parents, depths and times of calls, given the event at which each ends.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/calls/call_rows.h"

/* Takes the calls whose `end` is this event off the process's stack, and puts on the one that the
 * event starts. */
void call_stacks_apply(CallRows *rows, EventId event, ProcessId process);

/* Applies all steps again, after the ends of calls have changed. */
void call_stacks_rebuild(CallRows *rows);

/* Sets a call's `below` and `depth`. If it `repeats`, it is another round of a loop, and takes the
 * place of the call that it shadows. */
void call_stacks_place(CallRows *rows, Call *call, bool repeats);

/* Whether only tail calls lead to this call from an outer call of its function. */
static inline bool call_repeats_in_chain(const Call *call)
{
    return call->shadowed >= call->chain_start;
}
