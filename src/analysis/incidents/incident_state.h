/* The state of the incident tracker, which only its own files include:
 *   incidents.c             ties each exit to an earlier one
 *   incident_supervisors.c  follows what supervisors do about a crash
 *   incident_limits.c       decides whether a supervisor gave up, and which restarts it counted
 *   incident_kills.c        tells the kills that are part of an orderly stop from the others
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/incidents/incidents.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/texts.h"

typedef struct {
    ProcessId follows;
    ProcessId root;     /* as it was when this was set; that one can have been tied on since */
    ProcessId replaces; /* the child in whose place it was started */
    ProcessId
        branch_replaces;    /* the same for the nearest supervisor above it that started with it */
    ProcessId next_vacancy; /* of its supervisor */
    ProcessId earlier_restart; /* the child that its supervisor replaced before this one */
    uint32_t signature;
    const char *reason;
    Tie tie;
    Guesses guesses;     /* about the tie, and about those that lead on from it to the root */
    bool has_bad_reason; /* in its exit or, until that shows, in the signal that its parent got */
    bool is_starting;    /* it is a behaviour, and has not yet said that its start went well */
    bool has_raised;     /* its reason has a stack trace */
    bool has_left_vacancy;
    bool gave_up;
    Guesses own_guesses; /* these doubt the crash or the giving up itself, and not its tie */
} Fate;

/* The latest death in an incident that a process has been told of, and may yet die of. */
typedef struct {
    ProcessId dead;
    EventId received;     /* the DOWN or the exit signal */
    EventId reachable;    /* the same, or the process's latest take of what it had before that */
    bool has_failed_call; /* the DOWN came in place of a reply, and nothing has timed out since */
    EventId latest;       /* the last DOWN or exit signal to tell of this death */
} News;

/* What a process that traps exits is doing about one. */
typedef struct {
    ProcessId first_vacancy, last_vacancy;
    ProcessId trouble; /* the exit that it is dealing with, or is being stopped for */
    EventId since;     /* when it was told of that */
    EventId latest_event;
    ProcessId unknown_signaller; /* has sent `shutdown`, and is its parent unless a DOWN follows */
    bool is_being_stopped;
} Reaction;

/* What is remembered of such a process for all its life. */
typedef struct {
    ProcessId latest_vacancy; /* the latest child to die on it */
    ProcessId latest_restart; /* the latest dead child that it has replaced, or has tried to */
    ProcessId latest_slow;    /* the latest child that it has killed for being slow to stop */
    EventId reported_child;   /* where it last logged the end of a child */
    bool has_reported_limit;  /* it has logged that it reached its limit on restarts */
    bool was_told_to_stop;    /* by its parent, or through sys */
} Supervision;

/* A supervisor has asked its child to stop, and has killed it when that took too long. */
typedef struct {
    ProcessId supervisor; /* NO_PROCESS for any other exit */
    EventId timeout;      /* the end of its wait, if the trace has that */
    int64_t patience;     /* how long it waited, or NO_DURATION */
} SlowStop;

/* How a process was stopped by another. */
typedef struct {
    ProcessId asker;    /* the living process that has sent it the signal `shutdown` */
    EventId asked;      /* the receive of that signal */
    bool is_deliberate; /* it was killed as its way of being stopped, which is no crash */
    SlowStop slow;
} Stop;

/* The wait of a process that may be stopping its children. */
typedef struct {
    EventId latest_event;
    EventId timeout;     /* its latest, unless a child's death has used that up */
    EventId wait_start;  /* its event before that timeout */
    bool is_for_several; /* one timer ends the wait for all its dynamic children */
} Patience;

struct IncidentTracker {
    const Basics *basics;
    const InitialCallTracker *initial_calls;
    const ExitTracker *exits;
    const KillTracker *kills;
    const TableTracker *tables;
    const TakeTracker *takes;
    const RequestTracker *requests;
    const RoleTracker *roles;
    const DeadlockTracker *deadlocks;

    Rows fates;
    Rows news;
    Rows reactions;
    Rows supervisions;
    Rows stops;
    Rows patiences;
    Rows sweeps; /* by system: the signal on which an application master last cleared up */
    Texts texts;
    Table last_holders; /* by system and name: the latest process to die with it */
};

ROW_ACCESSORS(IncidentTracker, fates, ProcessId, Fate, fate_of, edit_fate);
ROW_ACCESSORS(IncidentTracker, news, ProcessId, News, news_of, edit_news);
ROW_ACCESSORS(IncidentTracker, reactions, ProcessId, Reaction, reaction_of, edit_reaction);
ROW_ACCESSORS(IncidentTracker, supervisions, ProcessId, Supervision, supervision_of,
              edit_supervision);
ROW_ACCESSORS(IncidentTracker, stops, ProcessId, Stop, stop_of, edit_stop);

static inline EventId exit_of(const IncidentTracker *tracker, ProcessId process)
{
    return processes_exit(tracker->basics->processes, process);
}

static inline ProcessId parent_of(const IncidentTracker *tracker, ProcessId process)
{
    return process_named(tracker->basics, processes_parent(tracker->basics->processes, process));
}

/* Whether the reason is that of a crash. It is from the process's exit, or from its signal. */
bool incident_is_bad_reason(const IncidentTracker *tracker, ProcessId process, EtfTerm reason);

/* The one rule for what a crash is. That a kill was deliberate can show after the exit. */
bool incident_is_crash(const IncidentTracker *tracker, ProcessId process);

/* Whether the process has crashed or is part of an incident. Its exit need not have shown yet. */
static inline bool has_crashed(const IncidentTracker *tracker, ProcessId process)
{
    return incident_is_crash(tracker, process) || incidents_has(tracker, process);
}

/* The process whose exit the incident begins with, as far as that is known by now. */
ProcessId incident_root(const IncidentTracker *tracker, ProcessId process);

/* Makes a process's exit follow from an earlier one, unless that is not in the trace. */
void incident_tie(IncidentTracker *tracker, ProcessId process, ProcessId earlier, Tie tie);

/* Each takes every event, in this order, and an exit before it is tied by any other rule. */
void incident_kills_track(IncidentTracker *tracker, const Event *event);
void incident_supervisors_track(IncidentTracker *tracker, const Event *event);
void incident_limits_track(IncidentTracker *tracker, const Event *event);
