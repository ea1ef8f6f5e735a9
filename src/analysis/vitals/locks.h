/* Knows who holds each lock of the module global, and who asks for it in vain. The calls to global
 * show both, and our recorder's `lock` records show the holder of an older one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/requests/requests.h"
#include "analysis/vitals/stills.h"

typedef struct LockTracker LockTracker;

LockTracker *locks_new(const Basics *basics, const RequestTracker *requests,
                       const ReadingTracker *readings, const StillTracker *stills);
void locks_free(LockTracker *tracker);
void locks_track(LockTracker *tracker, const Event *event);

typedef struct {
    EventId asked; /* the latest of the process's events that shows it waiting */
    EventId since; /* the first of them */
    ProcessId holder;
    EventId held_in; /* the `lock` record, or else the holder's request */
    bool is_guess;
} LockWait;

/* The lock that the process still waits for when the trace ends. All zero if there is none. */
LockWait locks_wait(const LockTracker *tracker, ProcessId process);
