/* Turns a record's term into an event. The event has a kind, and each element of the tuple gets a
 * meaning, such as the message or the recipient, so that other code need not know the positions. An
 * event borrows the record's bytes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"
#include "event/time.h"

typedef enum {
    EVENT_NONE,    /* a term that is no known kind of record */
    EVENT_UNKNOWN, /* a trace event whose tag or size is not in the table */
    EVENT_SEND,
    EVENT_SEND_TO_DEAD,
    EVENT_RECEIVE,
    EVENT_CALL,
    EVENT_RETURN, /* return_from */
    EVENT_EXCEPTION,
    EVENT_RETURN_TO,
    EVENT_SPAWN,
    EVENT_SPAWNED,
    EVENT_EXIT,
    EVENT_REGISTER,
    EVENT_UNREGISTER,
    EVENT_LINK,
    EVENT_UNLINK,
    EVENT_IN, /* the process is scheduled in */
    EVENT_OUT,
    EVENT_GC_START,
    EVENT_GC_END,
    EVENT_GC_LIMIT, /* gc_max_heap_size */
    EVENT_OPEN,     /* a port is opened */
    EVENT_CLOSED,
    EVENT_TOOK,      /* from our recorder: a behaviour starts to handle a message */
    EVENT_LOG,       /* from our recorder; see log.h */
    EVENT_WROTE,     /* from our recorder: a process writes to a socket */
    EVENT_READ,      /* from our recorder: the socket module returns what it has read */
    EVENT_SOCKET,    /* from our recorder: what it found out about a socket that a process uses */
    EVENT_POSTPONED, /* from our recorder: a gen_statem waits in this state with events put off */
    EVENT_STATE,     /* from our recorder: a server's state; docs/state.md has its details */
    EVENT_SIGNAL,    /* from our recorder: a process calls exit/2 */
    EVENT_TABLE_NEW, /* from our recorder: a process has made an ETS table */
    EVENT_TABLE_END, /* from our recorder: a process deletes or renames one */
    EVENT_TELEMETRY, /* from our recorder: an event of the library of that name; see telemetry.h */
    /* The kinds from here on are records other than {trace, ...} and {trace_ts, ...}. */
    EVENT_SEQ_SEND,
    EVENT_SEQ_RECEIVE,
    EVENT_SEQ_PRINT,
    EVENT_PROFILE,
    EVENT_DROP,      /* events were lost here */
    EVENT_NAME,      /* a process's name; see input/name_list.h */
    EVENT_NOTICE,    /* a remark from a live capture */
    EVENT_PROBE,     /* a line of a probe log; see probes/probe_log.h */
    EVENT_RECORDING, /* what our recorder is gathering on a node; see facts.h */
    EVENT_STOPPED,   /* our recorder has traced a node until this time */
    EVENT_PROCESS,   /* what our recorder found out about a process; see facts.h */
    EVENT_MAILBOX,   /* a sample of a mailbox's length */
    EVENT_WAITING,   /* our recorder found a process in a call from before the recording */
    EVENT_STACK,     /* where our recorder found the server of such a call */
    EVENT_ALARM,     /* our recorder found that an alarm handler already had this alarm */
    EVENT_VITALS,    /* from here to EVENT_STALL: our recorder's samples; see gauges.h */
    EVENT_USAGE,     /* what a process takes of the node */
    EVENT_TABLE,     /* an ETS table and its owner */
    EVENT_BUSY,      /* where a process was found running */
    EVENT_STILL,     /* where a process stands still, and whom it waits for */
    EVENT_LOCK,      /* a lock of the module global and its holder */
    EVENT_STALL,     /* the VM has reported a long collection, a long turn or a busy port */
    EVENT_LOST,      /* see coverage/loss.h */
    EVENT_LOST_ON,
    EVENT_LOST_UNTIL,
    EVENT_PAUSED,
    EVENT_RESUMED,
    EVENT_KIND_COUNT,
} TraceEventKind;

static inline bool trace_is_send(TraceEventKind kind)
{
    return kind == EVENT_SEND || kind == EVENT_SEND_TO_DEAD;
}

static inline bool trace_is_message(TraceEventKind kind)
{
    return trace_is_send(kind) || kind == EVENT_RECEIVE;
}

/* A tool has noted what a process is. That shows nothing of what it did, nor that it is traced. */
static inline bool trace_is_listing(TraceEventKind kind)
{
    return kind == EVENT_NAME || kind == EVENT_PROCESS;
}

static inline bool trace_is_sample(TraceEventKind kind)
{
    return kind >= EVENT_VITALS && kind <= EVENT_STALL;
}

/* What a tool has added to the events of the system itself. */
static inline bool trace_is_evidence(TraceEventKind kind)
{
    return trace_is_listing(kind) || kind == EVENT_TOOK || kind == EVENT_MAILBOX ||
           kind == EVENT_SOCKET || kind == EVENT_WAITING || kind == EVENT_STACK ||
           kind == EVENT_ALARM || kind == EVENT_POSTPONED || kind == EVENT_SIGNAL ||
           kind == EVENT_TABLE_NEW || kind == EVENT_TABLE_END || kind == EVENT_TELEMETRY ||
           kind == EVENT_STATE || trace_is_sample(kind);
}

/* What a record counts as wherever we say how large a trace is. */
typedef enum {
    COUNTS_AS_NOTHING,
    COUNTS_AS_EVENT, /* as it does towards the recorder's limits */
    COUNTS_AS_EVIDENCE,
    COUNTS_AS_COUNT,
} TraceCounting;

static inline TraceCounting trace_counts_as(TraceEventKind kind)
{
    if (trace_is_evidence(kind) || kind == EVENT_LOG || kind == EVENT_RECORDING ||
        kind == EVENT_STOPPED)
        return COUNTS_AS_EVIDENCE;
    return (kind > EVENT_NONE && kind <= EVENT_PROFILE) || kind == EVENT_PROBE ? COUNTS_AS_EVENT
                                                                               : COUNTS_AS_NOTHING;
}

typedef enum {
    ELEMENT_NONE,
    ELEMENT_WHO, /* the traced process or port */
    ELEMENT_TAG, /* the atom that says what kind of event it is */
    ELEMENT_FROM,
    ELEMENT_TO,
    ELEMENT_CHILD,
    ELEMENT_PARENT,
    ELEMENT_PEER,  /* the other end of a link */
    ELEMENT_OWNER, /* of a port that is opened */
    ELEMENT_MESSAGE,
    ELEMENT_MFA, /* {Module, Function, Arity or Arguments}; some events have 0 or an atom */
    ELEMENT_RESULT,
    ELEMENT_CLASS, /* of an exception: error, exit or throw */
    ELEMENT_REASON,
    ELEMENT_NAME,
    ELEMENT_NODE,
    ELEMENT_HEAP, /* the list of sizes in a garbage collection event */
    ELEMENT_DRIVER,
    ELEMENT_SOCKET,
    ELEMENT_TABLE,         /* the name or the reference of an ETS table */
    ELEMENT_DATA,          /* what is written to a socket, or read from it */
    ELEMENT_LABEL,         /* of a seq_trace token */
    ELEMENT_SERIAL,        /* of a seq_trace token: {Previous, Current} */
    ELEMENT_STATE,         /* active or inactive in a profile; what a pause hides; a server's */
    ELEMENT_AMOUNT,        /* the number of lost events, active schedulers or waiting messages */
    ELEMENT_TEXT,          /* of a notice, or what was logged */
    ELEMENT_LEVEL,         /* of a log event */
    ELEMENT_SENDER,        /* {erltrace_from, Sender}, which our recorder adds to a receive */
    ELEMENT_PROBE,         /* a probe's name */
    ELEMENT_DETAILS,       /* a list of {Key, Value}, from a probe or our recorder */
    ELEMENT_SEND_DISTANCE, /* nanoseconds from a joined probe to its send */
    ELEMENT_MATCH_RESULT,  /* what a match specification added with {message, Term} */
    ELEMENT_SCHEDULER,
    ELEMENT_TIME,
    ELEMENT_COUNT,
} TraceElement;

#define TRACE_MOST_ELEMENTS 6

/* The layout of one kind of record. The tables of these are in shapes.c. */
typedef struct {
    EtfAtom tag;
    TraceEventKind kind;
    const char *verb;                           /* what a summary line calls the event */
    TraceElement elements[TRACE_MOST_ELEMENTS]; /* those after the tag, in order */
    TraceElement from;                          /* the party that acts, or ELEMENT_NONE */
    TraceElement to;                            /* the party that is acted on, or ELEMENT_NONE */
} TraceShape;

typedef struct {
    TraceEventKind kind;
    const TraceShape *shape;         /* never NULL */
    EtfAtom tag;                     /* `bytes` is NULL for EVENT_NONE */
    EtfTerm term;                    /* the whole term */
    EtfTerm elements[ELEMENT_COUNT]; /* `start` is NULL for one that the event does not have */
    EtfTerm from; /* the party that acts, such as a sender or a parent; may be absent */
    EtfTerm to;   /* the party that is acted on; may be absent */
    TraceTime time;
    uint64_t dropped; /* for EVENT_DROP: how many events were lost */
    /* The element in ELEMENT_SCHEDULER could also be a match specification's result. The file does
     * not say which, if a call, send or receive has just one extra element and it is a small
     * integer. */
    bool scheduler_in_doubt;
} TraceEvent;

/* Fills in the event, for any term. It walks the whole term and returns the reader that did, which
 * tells whether the term is sound and where it ends. A faulty term still has the elements up to its
 * fault. */
EtfReader trace_event_parse(TraceEvent *event, EtfTerm term);

/* Whether the term starts as {trace_ts, Who, Tag, ...}, so that its last element is the time. */
bool trace_is_stamped(EtfTerm term);

/* Makes the event for a drop record, which has a count but no term. */
void trace_event_of_drop(TraceEvent *event, uint64_t count);

/* A static label such as "Message". NULL for ELEMENT_NONE. */
const char *trace_element_name(TraceElement element);

/* {Module, Function, Arity} or {Module, Function, Arguments}. */
typedef struct {
    EtfAtom module, function;
    uint32_t arity;
    EtfTerm arguments; /* the list; absent if the term gives only the arity */
} TraceMfa;

/* False if the term has neither form. A stack frame, which has its location as a fourth element, is
 * accepted too. */
bool trace_mfa_parse(TraceMfa *mfa, EtfTerm term);

/* Whether our recorder noted that the VM's clock service sent this message: a timer, or an expired
 * `after`. A sender that is a process or port is the event's `from`. */
bool trace_is_from_timer(const TraceEvent *event);

/* The node of the traced process, or the one that was recorded. `bytes` is NULL if there is none.
 */
EtfAtom trace_event_node(const TraceEvent *event);

/* Calls `visit` for each {Key, Words} in the list that a garbage collection event carries. */
typedef void TraceHeapVisit(void *data, EtfAtom key, const EtfToken *words);
void trace_visit_heap(EtfTerm list, TraceHeapVisit *visit, void *data);
