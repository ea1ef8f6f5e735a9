/* Knows where our recorder has found each process: standing still, running, or with events put off.
 * The process's own events tell whether it has gone on since. A trace without such records costs
 * this tracker next to nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/vitals/readings.h"

typedef struct StillTracker StillTracker;

StillTracker *stills_new(const Basics *basics, const ReadingTracker *readings);
void stills_free(StillTracker *tracker);
void stills_track(StillTracker *tracker, const Event *event);

/* How a process waits. erltrace_agent_awaited.erl tells that from its stack. */
typedef enum {
    WAIT_NONE, /* it is not known to stand still */
    WAIT_LOOP, /* it is idle in a behaviour's loop, and has a record only as another waits for it */
    WAIT_ACCEPT, /* for a connection */
    WAIT_SLEEP,
    WAIT_OTHER, /* in a receive of its own */
    WAIT_READ,  /* from a socket */

    /* From here on, no process waits so for long while all is well. */
    WAIT_CALLBACK, /* in a receive of its own, inside a behaviour's callback */
    WAIT_SUSPENDED,
    WAIT_CALL,
    WAIT_TASK,
    WAIT_LOCK,
    WAIT_START, /* for a child to start */
    WAIT_STOP,
    WAIT_SEND, /* for a port to take its data */
    WAIT_COUNT,
} Wait;

/* Many a process has a few messages that it will never take. */
#define NOTABLE_MAIL 10

/* What a `still` record says. */
typedef struct {
    EventId record;
    Wait wait;
    int64_t time; /* for which the process had stood there at least */
    uint32_t queued;
    uint32_t alike; /* the processes that had this stack, itself among them */
    ProcessId awaited;
    bool awaited_is_guess;
    uint64_t stack; /* a hash of it */
    uint64_t place; /* equal where a line would name the same place */
    uint32_t depth; /* the frames of its stack that are of the user's code */
} Still;

/* Where the process stands when the trace ends. All zero if it is not known to stand still. */
Still stills_lasting(const StillTracker *tracker, ProcessId process);

/* Whether the process stands in the same place only as far as the samples can tell. One that gets
 * much mail may have done a little between them, and in a gap no event would show that. */
bool stills_is_in_doubt(const StillTracker *tracker, const Still *still);

/* The `postponed` event with which the process last went to wait, if it has taken nothing since. */
EventId stills_postponing(const StillTracker *tracker, ProcessId process);

/* Whether a process that lives has been found running for long since its latest event, or was last
 * found blocked in a send. A timer can wake that one without ending its wait. */
bool stills_has_omen(const StillTracker *tracker);

/* Its latest event that shows it running. NO_EVENT if the trace has no samples. */
EventId stills_latest_doing(const StillTracker *tracker, ProcessId process);

/* Whether it has received a DOWN or an exit signal after this event. */
bool stills_was_told_of_exit(const StillTracker *tracker, ProcessId process, EventId after);

/* The record that tells best where the process was for so long after an event: a `still`, `busy` or
 * `postponed`. NO_EVENT if there is none. */
EventId stills_whereabouts(const StillTracker *tracker, ProcessId process, EventId from,
                           int64_t duration);

/* Of ProcessId: each that has had a `still` record. */
const GArray *stills_processes(const StillTracker *tracker);

/* Of ProcessId: those that the idle server of this record monitors and that are in no call. NULL
 * unless the record is of an idle server. */
const GArray *stills_watched(const StillTracker *tracker, EventId record);
