/* What the trackers share. Private to src/analysis.
 * Adding to an array moves it, so no pointer into one is kept across a call that adds.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/findings.h"
#include "analysis/table.h"
#include "etf/hash.h"
#include "syntax/text.h"

#include <glib.h>

/* One for each frame, so each byte counts. */
typedef struct {
    int64_t ns;
    uint32_t frame;
    Id who, peer; /* Namings */
    Id partner;   /* the other end of a message or of a slice of time */
    union {
        Id detail;             /* a message's Request, or the Call that the event starts or ends */
        int32_t send_distance; /* nanoseconds from a joined probe to its dbg send */
    };
    Id enclosing; /* Call */
    Id next[2];   /* in the queues of messages that wait for their other end */
    unsigned guesses;
    uint8_t kind, clock;
    bool inbound : 1; /* from the peer to the traced process */
    bool contested : 1, provisional : 1, timeout : 1, is_request : 1, is_reply : 1, is_joined : 1;
    bool in_early_row : 1; /* of equal sends, which began before their receiver's first event */
} Event;

typedef struct {
    const char *name;
    uint64_t name_hash;
    uint32_t plain_size, creation; /* the size is 0 unless `name` is the atom's very bytes */
    Id vm;                         /* the first Node of the same running system */
    bool unnamed, has_written, renamed;
} Node;

/* A stretch of a process's life with one name and one spelling. A name that is
 * learned late is written here, and so applies to the earlier events too. */
typedef struct {
    Id process, node;
    const char *text, *local, *name;
} Naming;

typedef struct {
    Id naming, last_named, parent; /* Namings */
    Id spawned, exited;            /* Events */
    const char *initial_call;
    uint64_t name_key;
    Id last_arrival; /* the send of the latest message that it surely received */
    bool has_acted : 1, registered : 1, has_unpaired_receive : 1;
    bool seen_spawn : 1, seen_spawned : 1, sends : 1, receives : 1, lacks_scheduler : 1;

    bool uses_return_to : 1, just_returned : 1, descheduled : 1, collecting : 1;
    Id top_call, accounted; /* time on top is added up as far as the Event `accounted` */
    Id scheduled_in, collection;

    Id awaited, first_unserved, last_unserved; /* Requests */

    Id mailbox_emptied; /* the Event since which probes have shown each message in it */
    uint32_t in_mailbox;

    Id links, signalled_by, exit_root, exit_during;
    uint32_t linked_exits;
    uint64_t reason;
} Process;

typedef struct {
    Id sent, received, reply_sent, reply_received, timeout, down; /* Events */
    Id caller, server;                                            /* Namings */
    Id handler; /* Naming: the server, or where it forwarded the request */
    Id next_unserved, awaited_before;
    uint32_t tag_check;
    bool to_alias : 1, unserved : 1, caller_went_on : 1;
    const char *addressee, *tag;
} Request;

typedef struct {
    int64_t time_on_top;
    Id start, end; /* Events */
    Id parent, function, continuation;
    Id shadowed; /* the next outer open Call of the same function */
    Id chain;    /* the Call with which its row of tail calls began */
    uint32_t depth;
    bool returned : 1, tail : 1, maybe_tail : 1, untimed : 1;
} Call;

typedef struct {
    const char *text;
    bool returns;
} Function;

typedef struct {
    Id other, next;
} Link;

struct Analysis {
    GArray *events, *event_of_frame, *nodes, *namings, *processes, *requests, *calls, *functions,
        *links;
    Table node_of_key, process_of_key, process_of_name, request_of_key, function_of_key;
    Table queues[2], streams, open_calls, live_links;
    GStringChunk *strings;
    EtfHasher hasher;
    Id writer;   /* the Node of the latest event */
    Id last_gap; /* events were lost just before this Event */
    bool gap_pending, any_return, any_exception, any_plain_tag;
};

#define DEFINE_ACCESSOR(Type, name, array)                                                         \
    static inline Type *name(const Analysis *analysis, Id id)                                      \
    {                                                                                              \
        return &g_array_index(analysis->array, Type, id);                                          \
    }
DEFINE_ACCESSOR(Event, event_at, events)
DEFINE_ACCESSOR(Node, node_at, nodes)
DEFINE_ACCESSOR(Naming, naming_at, namings)
DEFINE_ACCESSOR(Process, process_at, processes)
DEFINE_ACCESSOR(Request, request_at, requests)
DEFINE_ACCESSOR(Call, call_at, calls)
DEFINE_ACCESSOR(Function, function_at, functions)
DEFINE_ACCESSOR(Link, link_at, links)

/* Element 0 of each array stays zeroed, so that reading through "none" gives none. */
static inline Id add_zeroed(GArray *array)
{
    return g_array_set_size(array, array->len + 1)->len - 1;
}

static inline Id process_id_of(const Analysis *analysis, Id naming)
{
    return naming_at(analysis, naming)->process;
}

static inline Process *process_of(const Analysis *analysis, Id naming)
{
    return process_at(analysis, process_id_of(analysis, naming));
}

static inline Id vm_of(const Analysis *analysis, Id naming)
{
    return node_at(analysis, naming_at(analysis, naming)->node)->vm;
}

static inline uint64_t pair_key(Id first, Id second)
{
    return etf_mix((uint64_t)first << 32 | second, 0);
}

static inline const char *intern(Analysis *analysis, Text *text)
{
    return g_string_chunk_insert_const(analysis->strings, text_string(text));
}

static inline void add_guess(Event *event, Guess guess)
{
    event->guesses |= 1u << guess;
}

/* The time from one event to a later one, if one clock stamped both. */
static inline int64_t time_between(const Event *first, const Event *second)
{
    bool comparable =
        first->clock != CLOCK_NONE && first->clock == second->clock && second->ns >= first->ns;
    return comparable ? second->ns - first->ns : NO_DURATION;
}

/* The event that the trackers are given. */
typedef struct {
    Analysis *analysis;
    const TraceEvent *parsed;
    const TraceMessage *message;
    Id id, process;
    Event *event;
} Step;

static inline Process *step_process(const Step *step)
{
    return process_at(step->analysis, step->process);
}
