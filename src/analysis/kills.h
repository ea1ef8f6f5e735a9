/* Knows what has ended a process from outside: a call of exit/2, a code purge, or the VM at the
 * limit of its heap. Each of those is a threat, which counts once the process exits as it would
 * have it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/exits.h"

typedef struct KillTracker KillTracker;

KillTracker *kills_new(const Basics *basics, const ExitTracker *exits);
void kills_free(KillTracker *tracker);
void kills_track(KillTracker *tracker, const Event *event);

typedef enum {
    KILL_NONE,
    KILL_SIGNAL,
    KILL_PURGE,
    KILL_HEAP_LIMIT,
    KILL_SLOW_STOP, /* only the incident tracker can tell this from another signal */
    KILL_COUNT,
} KillKind;

typedef struct {
    KillKind kind;
    EventId shown;      /* the record that shows it, which can stand after the exit */
    ProcessId killer;   /* NO_PROCESS if that was the VM */
    const char *caller; /* the module that called exit/2, or NULL */
    EventId purge;      /* the purger's receive of its order, if it is known which that was */
    const char *module; /* of a purge, or NULL */
    bool is_deadly;     /* no process can trap or outlive it */
} Kill;

/* All zero unless the process has exited, of something that this tracker knows. */
const Kill *kills_of(const KillTracker *tracker, ProcessId process);

/* The process whose killer has become known with the event that is being tracked, or NO_PROCESS. */
ProcessId kills_latest_victim(const KillTracker *tracker);

/* The threat that the event is a record of. All zero if it is none. */
const Kill *kills_shown_in(const KillTracker *tracker, EventId event);

/* The call of exit/2 with which `sender` has last told the process to shut down, or NO_EVENT. */
EventId kills_order_to_stop(const KillTracker *tracker, ProcessId sender, ProcessId process);

/* The call of exit/2 that an exit signal in a mailbox comes from, or NO_EVENT. */
EventId kills_signal_behind(const KillTracker *tracker, EventId receive);
