/* What a record shows to have happened, in the same terms whether dbg, seq_trace or a probe saw
 * it. The trackers are given these, and never a record. What only some sources can tell is
 * optional: a term that is absent, or a flag that is false.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "event/protocol.h"

typedef enum {
    ACTION_OTHER, /* nothing that a tracker follows */
    ACTION_SEND,
    ACTION_RECEIVE,
    ACTION_ENQUEUE, /* a message enters the mailbox */
    ACTION_DEQUEUE, /* the process takes a message out of its mailbox */
    ACTION_TAKE,    /* a behaviour starts to handle a message; unlike a dequeue, it says which */
    ACTION_SAMPLE_MAILBOX,
    ACTION_CALL,
    ACTION_RETURN,
    ACTION_RAISE,
    ACTION_RESUME, /* a function goes on after its callees have returned */
    ACTION_SPAWN,  /* told by the parent or, if `inbound`, by the child */
    ACTION_EXIT,
    ACTION_OPEN,  /* the birth of a port */
    ACTION_CLOSE, /* the death of a port */
    ACTION_REGISTER,
    ACTION_UNREGISTER,
    ACTION_LIST_NAME,  /* a tool notes a name or an initial call that the process already had */
    ACTION_DESCRIBE,   /* our recorder notes what the process is */
    ACTION_WAIT,       /* our recorder finds it in a call to `other` */
    ACTION_SHOW_STACK, /* our recorder notes where it is */
    ACTION_SHOW_ALARM, /* our recorder finds that it holds the alarm in `facts` */
    ACTION_SHOW_USAGE, /* from here to ACTION_SHOW_STALL: the samples of the same names */
    ACTION_SHOW_TABLE,
    ACTION_SHOW_BUSY,
    ACTION_SHOW_STILL,
    ACTION_SHOW_LOCK,
    ACTION_SHOW_STALL,
    ACTION_POSTPONE,   /* a gen_statem goes to wait in the state `name`, with events put off */
    ACTION_SHOW_STATE, /* our recorder notes a server's state, which is `result`, with `facts` */
    ACTION_SIGNAL,     /* our recorder notes a call of exit/2 on `other` */
    ACTION_MAKE_TABLE, /* the ETS table `name` */
    ACTION_END_TABLE,  /* it is deleted, or loses that name */
    ACTION_LOG,
    ACTION_TELEMETRY,       /* the event `name` of that library, with `facts`; see telemetry.h */
    ACTION_WRITE,           /* to a socket, as our recorder notes it */
    ACTION_READ,            /* from one, where that is no message */
    ACTION_DESCRIBE_SOCKET, /* our recorder notes its addresses, its options or its end */
    ACTION_LINK,
    ACTION_UNLINK,
    ACTION_SCHEDULE_IN,
    ACTION_SCHEDULE_OUT,
    ACTION_START_COLLECTION,
    ACTION_END_COLLECTION,
    ACTION_REACH_HEAP_LIMIT,
    ACTION_COUNT,
} TraceAction;

/* Borrows the record's bytes. */
typedef struct {
    TraceAction action;
    TraceClock clock;
    EtfTerm who;   /* the process or port that was observed */
    EtfTerm other; /* the other party as the record has it, which may be a name or an alias */
    bool inbound;  /* the action goes from `other` to `who` */

    /* The record proves that `who` is traced, and so lives on the node that wrote the file. */
    bool from_tracer;
    bool has_scheduler;    /* it ends with what may be a scheduler's id */
    bool proves_scheduler; /* that cannot be a match specification's result instead */

    /* A send or receive has at most one of the next three. A system may be watched by dbg and by
     * another source at once, so only dbg's account has the content, and no request shows twice. */
    struct {
        EtfTerm term;
        const TraceMessage *parts;
        bool to_dead;    /* the recipient had exited, so there will be no receive */
        bool from_timer; /* it is known that the VM's clock sent it */
    } content;
    struct {
        EtfTerm label, serial, sender;
        const TraceMessage *parts;
    } token; /* seq_trace's, which both ends of a message have alike */
    struct {
        bool known;
        int64_t ns; /* from this observation to that one */
    } twin;         /* another observation of the same send, which has the content */

    struct {
        int64_t message_size; /* in words */
        int64_t length;       /* with an entering message counted, or before one is taken */
    } mailbox;                /* for the three actions on a mailbox; -1 if it is not known */

    struct {
        EtfTerm level, message;
    } logged; /* of an ACTION_LOG; see log.h */

    struct {
        EtfTerm handle, data;
    } socket; /* of a write or a read; an ACTION_DESCRIBE_SOCKET has the handle and `facts` */

    EtfTerm taken;        /* the message of an ACTION_TAKE, as it was received */
    bool was_wrapped;     /* that was a timer's wrapper, and the callback gets another message */
    EtfTerm facts;        /* of any look but one at a mailbox; see facts.h and gauges.h */
    EtfTerm function;     /* {M, F, Arity} or {M, F, Arguments}: called, returning or spawned */
    EtfTerm result;       /* of a return; what was thrown, if a function ends in that way */
    EtfTerm match_result; /* what a match specification added to a call or a receive */
    EtfTerm reason;       /* of an exit or a signal */
    EtfTerm name;         /* of a process, a state or a table, or the driver of a new port */
} TraceObservation;

static inline bool trace_action_is_listing(TraceAction action)
{
    return action == ACTION_LIST_NAME || action == ACTION_DESCRIBE;
}

/* A tool has looked at the process, which does not show that it ran. */
static inline bool trace_action_is_look(TraceAction action)
{
    return trace_action_is_listing(action) || action == ACTION_SAMPLE_MAILBOX ||
           (action >= ACTION_WAIT && action <= ACTION_SHOW_STALL);
}

/* Whether a process that was in a call, whose tag is not known, may have come out of it. Any reply
 * or DOWN could end the call. Other messages, links and collections come to one that waits, too. */
bool trace_may_end_call(const TraceObservation *seen);

/* A call of exit/2, or of a newer spelling of it. */
typedef struct {
    EtfTerm target, reason;
} TraceSignal;

/* False unless that is what happened, whether our recorder has noted it or the call is traced. */
bool trace_observed_signal(const TraceObservation *seen, TraceSignal *signal);

/* `message` is the event's ELEMENT_MESSAGE, parsed. The observation borrows it. */
void trace_observe(TraceObservation *seen, const TraceEvent *event, const TraceMessage *message);
