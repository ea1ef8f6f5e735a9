/* The five trackers that nearly all others ask. Nothing else ever joins them, so that a tracker's
 * other arguments show what it depends on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/identity/processes.h"
#include "analysis/losses.h"

typedef struct {
    EventLog *log;
    NodeTracker *nodes;
    Namings *namings;
    LossTracker *losses;
    ProcessTracker *processes;
} Basics;

/* The process that an event was observed in. */
static inline ProcessId process_of(const Basics *basics, EventId event)
{
    return namings_process(basics->namings, event_log_at(basics->log, event)->who);
}

/* The process behind a naming. */
static inline ProcessId process_named(const Basics *basics, NamingId naming)
{
    return namings_process(basics->namings, naming);
}

/* The process that a term names by its pid or port. NO_PROCESS for any other term. */
static inline ProcessId process_with_pid(const Basics *basics, EtfTerm pid)
{
    return namings_process(basics->namings, processes_identify(basics->processes, pid));
}

/* The system that an event was observed on. */
static inline SystemId system_of(const Basics *basics, EventId event)
{
    return namings_system(basics->namings, event_log_at(basics->log, event)->who);
}

/* Whether later events of the process that this one was observed in may have been lost. */
static inline bool has_gap_after(const Basics *basics, EventId event)
{
    return losses_since(basics->losses, event, event_log_at(basics->log, event)->who);
}
