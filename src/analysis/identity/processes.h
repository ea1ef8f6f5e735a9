/* Gives each process and port one identity, and knows its birth and its death. A VM uses a pid
 * again after a while, so a pid that acts after its exit is a new process.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/event_log.h"
#include "analysis/identity/namings.h"

typedef struct ProcessTracker ProcessTracker;

ProcessTracker *processes_new(const EventLog *log, NodeTracker *nodes, Namings *namings);
void processes_free(ProcessTracker *tracker);

/* Fills in the event's parties from its observation. False if it is about no process or port. */
bool processes_identify_parties(ProcessTracker *tracker, Event *event);

/* The current naming of a pid or port that is only mentioned, as in a message. One that is new is
 * added. NO_NAMING for any other term. */
NamingId processes_identify(ProcessTracker *tracker, EtfTerm term);

/* The same without adding one: NO_PROCESS unless the trace has named it as a party. */
ProcessId processes_known(const ProcessTracker *tracker, EtfTerm term);

void processes_track(ProcessTracker *tracker, const Event *event);

/* The process whose birth this event is the first to show, or NO_PROCESS. A birth can have two
 * records, the parent's and the child's, in either order. */
ProcessId processes_born_in(const ProcessTracker *tracker, const Event *event);

EventId processes_birth(const ProcessTracker *tracker, ProcessId process);
EventId processes_exit(const ProcessTracker *tracker, ProcessId process);
NamingId processes_parent(const ProcessTracker *tracker, ProcessId process);

/* Whether the VM's tracing has reported any event of this process so far. */
bool processes_is_traced(const ProcessTracker *tracker, ProcessId process);

/* Processes are numbered from 1 to this. */
uint32_t processes_count(const ProcessTracker *tracker);

/* About the process that an event was observed in. */
typedef struct {
    const char *parent; /* its pid */
    FrameNumber spawned_in;
    FrameNumber exit_in;
    bool is_birth; /* this event is the first record of a birth: this process's or its child's */

    /* Some event of it has no scheduler id. A small number at the end of another is then a match
     * specification's result, though it looks the same. */
    bool lacks_scheduler_ids;
    bool has_scheduler_ids; /* some event of it has a number that can be nothing else */
} ProcessFindings;

void processes_find(const ProcessTracker *tracker, EventId event, ProcessFindings *found);
