/* The state of the incident tracker, which only its own two files include. incidents.c ties each
 * exit to an earlier one, and incident_supervisors.c follows what supervisors do about a crash.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/incidents/incidents.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

typedef struct {
    ProcessId follows;
    ProcessId root;     /* as it was when this was set; that one can have been tied on since */
    ProcessId replaces; /* the child in whose place it was started */
    ProcessId
        branch_replaces;    /* the same for the nearest supervisor above it that started with it */
    ProcessId next_vacancy; /* of its supervisor */
    uint32_t signature;
    Tie tie;
    Guesses guesses; /* about the tie, and about those that lead on from it to the root */
    bool is_crash;   /* by its exit or, until that shows, by the signal that its supervisor got */
    bool has_left_vacancy;
    bool gave_up;
    bool may_be_no_supervisor;
} Fate;

/* The latest death in an incident that a process has been told of, and may yet die of. */
typedef struct {
    ProcessId dead;
    EventId received;     /* the DOWN or the exit signal */
    EventId reachable;    /* the same, or the process's latest take of what it had before that */
    bool has_failed_call; /* the DOWN came in place of a reply, and nothing has timed out since */
} News;

/* What a process that traps exits is doing about one. */
typedef struct {
    ProcessId first_vacancy, last_vacancy;
    ProcessId trouble; /* the exit that it is dealing with, or is being stopped for */
    EventId since;     /* when it was told of that */
    EventId latest_event;
    ProcessId unknown_signaller; /* has sent `shutdown`, and is its parent unless a DOWN follows */
    bool is_being_stopped;
    bool has_restarted;
} Reaction;

struct IncidentTracker {
    const Basics *basics;
    const InitialCallTracker *initial_calls;
    const ExitTracker *exits;
    const TakeTracker *takes;
    const RequestTracker *requests;
    const RoleTracker *roles;
    const DeadlockTracker *deadlocks;

    Rows fates;
    Rows news;
    Rows reactions;
    Table last_holders; /* by system and name: the latest process to die with it */
};

ROW_ACCESSORS(IncidentTracker, fates, ProcessId, Fate, fate_of, edit_fate);
ROW_ACCESSORS(IncidentTracker, news, ProcessId, News, news_of, edit_news);
ROW_ACCESSORS(IncidentTracker, reactions, ProcessId, Reaction, reaction_of, edit_reaction);

/* The one rule for what a crash is. The reason is from the process's exit, or from its signal. */
bool incident_is_crash(const IncidentTracker *tracker, ProcessId process, EtfTerm reason);

/* Makes a process's exit follow from an earlier one, unless that is not in the trace. */
void incident_tie(IncidentTracker *tracker, ProcessId process, ProcessId earlier, Tie tie);

/* Takes every event, and an exit before it is tied by any other rule. */
void incident_supervisors_track(IncidentTracker *tracker, const Event *event);
