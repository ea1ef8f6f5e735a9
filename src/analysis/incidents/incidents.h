/* Ties the exits that belong together into incidents. An exit follows from another through a link,
 * through a call that failed, a table that went, as the next in a series of restarts, or because a
 * supervisor stopped the process or gave up.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/deadlocks.h"
#include "analysis/identity/initial_calls.h"
#include "analysis/kills.h"
#include "analysis/roles/roles.h"
#include "analysis/tables.h"

typedef struct IncidentTracker IncidentTracker;

IncidentTracker *incidents_new(const Basics *basics, const InitialCallTracker *initial_calls,
                               const ExitTracker *exits, const KillTracker *kills,
                               const TableTracker *tables, const TakeTracker *takes,
                               const RequestTracker *requests, const RoleTracker *roles,
                               const DeadlockTracker *deadlocks);
void incidents_free(IncidentTracker *tracker);
void incidents_track(IncidentTracker *tracker, const Event *event);

/* Whether the process has exited, as part of an incident. */
bool incidents_has(const IncidentTracker *tracker, ProcessId process);

/* Whether the event's process has been told of a child's crash, and has yet to restart it, give up
 * or go on with stopping. Ask this while the event is tracked. */
bool incidents_is_handling_crash(const IncidentTracker *tracker, const Event *event);

/* How an exit follows from an earlier one. */
typedef enum {
    TIE_NONE, /* it is the first of its incident, or part of none */
    TIE_LINK,
    TIE_CALL,     /* its call to the other failed */
    TIE_NEWS,     /* it was told of the other's crash, by a monitor or a link, and died of that */
    TIE_TABLE,    /* it missed an ETS table that went with the other */
    TIE_DEADLOCK, /* both timed out in one deadlock */
    TIE_RESTART,  /* it was started in the other's place, and crashed too */
    TIE_FAILED_START, /* it was started in the other's place, and refused to run */
    TIE_SAME_LIMIT,   /* their supervisor counted both restarts when it gave up */
    TIE_STOPPED,      /* by the other's supervisor, or by its own as that was stopped */
    TIE_GAVE_UP,
    TIE_COUNT,
} Tie;

/* Whether an exit with this tie has gone wrong by itself, and not through the earlier one. */
static inline bool tie_is_own_crash(Tie tie)
{
    return tie == TIE_RESTART || tie == TIE_FAILED_START || tie == TIE_SAME_LIMIT;
}

/* Only the exit of a process that is known to have been ended from outside has these. */
typedef struct {
    KillKind kind;
    FrameNumber shown_in; /* the signal, or else the record that comes closest to it */
    ProcessId killer;     /* NO_PROCESS if that was the VM */
    FrameNumber purge_in; /* of a purge: the order to the purger, if that is known */
    const char *module;   /* of a purge, or NULL */
    int64_t patience;     /* of a slow stop: how long the supervisor waited, or NO_DURATION */
} KillFindings;

void incidents_find_kill(const IncidentTracker *tracker, EventId event, KillFindings *found);

/* Only an exit that is part of an incident has these. */
typedef struct {
    FrameNumber first_in;   /* the first exit of the incident, which may be this one */
    FrameNumber follows_in; /* the exit that this one is tied to */
    Tie tie;
    bool tie_is_guess;
    const char *reason; /* of a crash: see trace_add_reason_name; may be NULL */
    uint32_t signature; /* equal for crashes with the same kind of error in the same place */
    bool is_crash;      /* by its own reason, and not just part of an incident */
    bool gave_up;
    Guesses guesses;
} IncidentFindings;

Guesses incidents_find(const IncidentTracker *tracker, EventId event, IncidentFindings *found);
