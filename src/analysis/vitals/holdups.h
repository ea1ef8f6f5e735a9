/* Finds what stands still when the trace ends while others wait for it, where that is no deadlock.
 * It follows each wait to its end, and asks whether anything on the way is more than a long poll.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/horizons.h"
#include "analysis/incidents/incidents.h"
#include "analysis/vitals/growth.h"

typedef struct HoldupTracker HoldupTracker;

/* What this tracker asks. */
typedef struct {
    const Basics *basics;
    const HorizonTracker *horizons;
    const MessageTracker *messages;
    const TakeTracker *takes;
    const ExitTracker *exits;
    const RequestTracker *requests;
    const ReadingTracker *readings;
    const StillTracker *stills;
    const LoanTracker *loans;
    const DeadlockTracker *deadlocks;
    const IncidentTracker *incidents;
    const GrowthTracker *growth;
} HoldupSources;

HoldupTracker *holdups_new(HoldupSources sources);
void holdups_free(HoldupTracker *tracker);

/* Call it after each review of the deadlocks and of growth. */
void holdups_review(HoldupTracker *tracker);

/* Why a wait is more than a long poll. Where several hold on one way, the first counts. */
typedef enum {
    HOLDUP_NONE,
    HOLDUP_SEND,      /* a port does not take what is sent */
    HOLDUP_LOCK,      /* a lock is not released */
    HOLDUP_POSTPONED, /* a gen_statem has put calls off */
    HOLDUP_POOL,      /* what a server has lent does not come back */
    HOLDUP_QUEUE,     /* a process stands still, and calls or mail pile up behind it */
    HOLDUP_CHILD,     /* a parent waits for its child to start or stop */
    HOLDUP_UNTAKEN,   /* a server does not take a call that it has been sent */
    HOLDUP_BACKLOG,   /* a long mailbox drains slowly, or not at all */
    HOLDUP_DEAF,      /* a server runs, but the calls in its mailbox never become fewer */
    HOLDUP_ORPHAN,    /* a process is in a receive, and one that it has spawned has crashed */
    HOLDUP_SILENCE,   /* one process has long waited for another, which is in a receive */
    HOLDUP_COUNT,
} HoldupKind;

typedef struct {
    HoldupKind kind;
    ProcessId holder;      /* the process of which that holds */
    ProcessId root;        /* the one at the end of the waits from there, which may be the same */
    EventId evidence;      /* the holder's record that shows it; the holdup is known by this */
    EventId latest_take;   /* the holder's, unless a gap may have a later one */
    EventId crashed_child; /* of an orphan: the exit */
    Reading earlier;       /* of a mailbox: the length of the mailbox `time` ago */
    uint32_t waiting;      /* the processes whose waits lead to the holder */
    int64_t time;          /* for which it has lasted at least */
    bool is_guess;
} Holdup;

/* The holdup that an event is part of, or NULL. Its parts are its evidence, and the wait and the
 * lasting `still` record of each process whose waits lead to its root. */
const Holdup *holdups_of_event(const HoldupTracker *tracker, EventId event);
const Holdup *holdups_of_process(const HoldupTracker *tracker, ProcessId process);
