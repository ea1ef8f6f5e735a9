/* Follows the runs of servers' callbacks, and finds the message that each run belongs to. A run is
 * shown by a traced call and its return, or by the state that our recorder notes after it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/takes.h"

typedef struct CallbackTracker CallbackTracker;

CallbackTracker *callbacks_new(const Basics *basics, const MessageTracker *messages,
                               const TakeTracker *takes);
void callbacks_free(CallbackTracker *tracker);

/* Takes each record, for the headings of our recorder. */
void callbacks_track_recorder(CallbackTracker *tracker, const TraceEvent *event);

typedef enum {
    GLIMPSE_NONE,
    GLIMPSE_ARGUMENT, /* what seems to be a callback is called with the state */
    GLIMPSE_RESULT,   /* it returns as a callback does, which proves that it is one */
    GLIMPSE_FOUND,    /* our recorder finds the state before a callback, or after sys has run */
    GLIMPSE_LEFT,     /* our recorder notes the state that a callback has left */
} GlimpseKind;

/* What an event shows of a server's state. It borrows the record's bytes. */
typedef struct {
    GlimpseKind kind;
    uint64_t owner;      /* tells apart the states in one process; 0 for our recorder's */
    EtfTerm state, name; /* in a result, each is absent if it stays as it was */
    EtfTerm module; /* a term that is the server's module or starts with it, if that is known */
} Glimpse;

Glimpse callbacks_track(CallbackTracker *tracker, const Event *event);

typedef struct {
    EventId start, end; /* one event if our recorder shows it; `end` is NO_EVENT until then */
    EventId receive;    /* of its message, if the process has no takes that show that */
    /* The run goes on with the work of this earlier event, and takes no message: it is a continue,
     * or an event that was postponed or inserted. That is a callback's call, a take or a birth. */
    EventId resumes;
    bool is_guess;      /* another `receive` or `resumes` could be the right one */
    bool lacks_message; /* its message came before the trace, or receives are not traced */
    bool will_end;      /* its function's returns are traced, so what precedes its end is in it */
    const char *topic;  /* a word for its message, or NULL; see trace_add_topic */
} Run;

/* The run that the event starts or ends. All zero if there is none. */
const Run *callbacks_run(const CallbackTracker *tracker, EventId event);

/* Whether a run's `receive` is in doubt, which later events can reveal. */
bool callbacks_receive_is_guess(const CallbackTracker *tracker, const Run *run);
