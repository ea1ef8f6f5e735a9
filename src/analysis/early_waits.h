/* Calls that began before the trace. Our recorder notes each process that it finds in one, and the
 * events of that process show when the call ends.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/horizons.h"
#include "analysis/messages/messages.h"
#include "analysis/requests/requests.h"

typedef struct EarlyWaitTracker EarlyWaitTracker;

EarlyWaitTracker *early_waits_new(const Basics *basics, const HorizonTracker *horizons,
                                  const MessageTracker *messages);
void early_waits_free(EarlyWaitTracker *tracker);
void early_waits_track(EarlyWaitTracker *tracker, const Event *event);

/* All zero unless the event is a `waiting` record, of a process that had not gone on before it. */
typedef struct {
    bool is_early;
    bool server_is_guess;
    ProcessId server; /* NO_PROCESS if the record has no pid for it */
    EventId end;      /* the first event that shows the caller going on */
} EarlyWait;

EarlyWait early_waits_describe(const EarlyWaitTracker *tracker, EventId event);

typedef struct {
    bool lasts;                 /* from before the trace to its end; only hindsight tells */
    FrameNumber went_on_in;     /* the event that ends it, which may stand before the record */
    FrameNumber server_seen_in; /* the `waiting` or `stack` record that says where the server is */
    Outcome failure; /* OUTCOME_NONE unless a timeout or its server's DOWN has ended it */
    FrameNumber server_exit_in; /* the server's exit, if the call failed for that */
} EarlyWaitFindings;

Guesses early_waits_find(const EarlyWaitTracker *tracker, EventId event, bool complete,
                         EarlyWaitFindings *found);
