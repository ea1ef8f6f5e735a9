/* Gives the elements of a record's term their roles. An event borrows the record's bytes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"
#include "event/time.h"

typedef enum {
    EVENT_NONE,    /* some other term */
    EVENT_UNKNOWN, /* a trace event whose tag or size is not in the table */
    EVENT_SEND,
    EVENT_SEND_TO_DEAD,
    EVENT_RECEIVE,
    EVENT_CALL,
    EVENT_RETURN,
    EVENT_EXCEPTION,
    EVENT_RETURN_TO,
    EVENT_SPAWN,
    EVENT_SPAWNED,
    EVENT_EXIT,
    EVENT_REGISTER,
    EVENT_UNREGISTER,
    EVENT_LINK,
    EVENT_UNLINK,
    EVENT_IN,
    EVENT_OUT,
    EVENT_GC_START,
    EVENT_GC_END,
    EVENT_GC_LIMIT,
    EVENT_OPEN,
    EVENT_CLOSED,
    EVENT_SEQ_SEND, /* from here on, the record is no {trace, ...} */
    EVENT_SEQ_RECEIVE,
    EVENT_SEQ_PRINT,
    EVENT_PROFILE,
    EVENT_DROP,
    EVENT_NAME,
    EVENT_NOTICE,
    EVENT_PROBE,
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

typedef enum {
    ROLE_NONE,
    ROLE_WHO, /* the traced process or port */
    ROLE_TAG,
    ROLE_FROM,
    ROLE_TO,
    ROLE_CHILD,
    ROLE_PARENT,
    ROLE_PEER,
    ROLE_OWNER,
    ROLE_MESSAGE,
    ROLE_MFA,
    ROLE_RESULT,
    ROLE_CLASS,
    ROLE_REASON,
    ROLE_NAME,
    ROLE_HEAP,
    ROLE_DRIVER,
    ROLE_LABEL,
    ROLE_SERIAL,
    ROLE_STATE,
    ROLE_AMOUNT,
    ROLE_TEXT,
    ROLE_PROBE,
    ROLE_DETAILS,
    ROLE_SEND_DISTANCE,
    ROLE_MATCH_RESULT,
    ROLE_SCHEDULER,
    ROLE_TIME,
    ROLE_COUNT,
} TraceRole;

#define TRACE_MOST_ROLES 6

typedef struct {
    EtfAtom tag;
    TraceEventKind kind;
    const char *verb;                     /* for a summary line */
    TraceRole elements[TRACE_MOST_ROLES]; /* those after the tag */
    TraceRole from, to;                   /* the parties */
} TraceShape;

typedef struct {
    TraceEventKind kind;
    const TraceShape *shape;
    EtfAtom tag; /* `bytes` is NULL for EVENT_NONE */
    EtfTerm term;
    EtfTerm roles[ROLE_COUNT]; /* absent ones start at NULL */
    EtfTerm from, to;
    TraceTime time;
    uint64_t dropped;
    bool scheduler_in_doubt; /* ROLE_SCHEDULER may as well be a match specification's result */
} TraceEvent;

/* Walks the whole term and returns the reader that did. A faulty term has the roles up to its
 * fault. */
EtfReader trace_event_parse(TraceEvent *event, EtfTerm term);

/* Whether it starts as {trace_ts, Who, Tag, ...}, whose last element is then the time. */
bool trace_is_stamped(EtfTerm term);

/* The event of a drop record, which has no term. */
void trace_event_of_drop(TraceEvent *event, uint64_t count);

const char *trace_role_name(TraceRole role);

/* {Module, Function, Arity} or {Module, Function, Arguments}. */
typedef struct {
    EtfAtom module, function;
    uint32_t arity;
    EtfTerm arguments; /* may be absent */
} TraceMfa;

/* Also takes a stack frame, which has a fourth element. */
bool trace_mfa_parse(TraceMfa *mfa, EtfTerm term);

/* The node of the traced process. `bytes` is NULL if the event has no process. */
EtfAtom trace_event_node(const TraceEvent *event);

/* Calls `visit` for each {Key, Words} in the list that a garbage collection event carries. */
typedef void TraceHeapVisit(void *data, EtfAtom key, const EtfToken *words);
void trace_visit_heap(EtfTerm list, TraceHeapVisit *visit, void *data);
