/* Finds cycles of processes that wait for each other, and the requests that are stuck behind them.
 * Beside requests, the waits are those for a child, a task, a lock or a pool.
 * Whether a caller really waits shows only afterwards, so this needs the whole file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/early_waits.h"
#include "analysis/vitals/loans.h"
#include "analysis/vitals/locks.h"

typedef struct DeadlockTracker DeadlockTracker;

DeadlockTracker *deadlocks_new(const Basics *basics, const MessageTracker *messages,
                               const RequestTracker *requests, const EarlyWaitTracker *early_waits,
                               const StillTracker *stills, const LockTracker *locks,
                               const LoanTracker *loans);
void deadlocks_free(DeadlockTracker *tracker);
void deadlocks_track(DeadlockTracker *tracker, const Event *event);

/* Looks for them again if the messages have been reviewed since the last time. */
void deadlocks_review(DeadlockTracker *tracker);

/* What a process waits for when the trace ends. */
typedef struct {
    ProcessId server;     /* NO_PROCESS if it is not known to wait */
    EventId event;        /* its event or record that shows the wait */
    EventId since;        /* its first such event */
    EventId lock_held_in; /* if it waits for a lock: what shows that the server holds that */
    bool is_guess;
} LastingWait;

/* As of the latest review. */
LastingWait deadlocks_lasting_wait(const DeadlockTracker *tracker, ProcessId process);

/* For a process that died because its call timed out in or behind a cycle: the first that did so.
 */
ProcessId deadlocks_first_casualty(const DeadlockTracker *tracker, ProcessId process);

/* On the send of a request or its `waiting` or `still` record, on the spawn of a behaviour that
 * cannot finish its start, and on the exit of a casualty. */
typedef struct {
    FrameNumber closed_in; /* the request that closed the cycle, by which it is known */
    FrameNumber next_in;   /* if this one is part of the cycle: the one that its server waits for */
    Guesses guesses;
} DeadlockFindings;

void deadlocks_find(const DeadlockTracker *tracker, EventId event, DeadlockFindings *found);
