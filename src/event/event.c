/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/event.h"

#include "etf/term.h"
#include "event/shapes.h"

#include <glib.h>

/* The longest event is {trace_ts, Who, Tag, Data, Data, MatchResult, Scheduler, Time}. */
#define MOST_ELEMENTS 8
/* The index of the first element after the tag. */
#define FIRST_DATA 3
/* The VM's own limit. A larger integer is no scheduler's number. */
#define MOST_SCHEDULERS 1024
#define MOST_HEAP_KEYS 32

typedef struct {
    EtfTerm at[MOST_ELEMENTS]; /* the tuple's first elements; those after a fault are absent */
    EtfTerm last;
    size_t count; /* the tuple's size, which can exceed MOST_ELEMENTS */
} Elements;

static void assign(TraceEvent *event, const TraceShape *shape, const EtfTerm *elements)
{
    event->shape = shape;
    for (size_t i = trace_shape_size(shape); i-- > 0;) {
        if (shape->elements[i] != ELEMENT_NONE)
            event->elements[shape->elements[i]] = elements[i];
    }
}

static bool is_scheduler(EtfTerm term, int64_t lowest)
{
    EtfToken token;
    return etf_match(term, ETF_INTEGER, &token) && token.integer >= lowest &&
           token.integer <= MOST_SCHEDULERS;
}

/* Between an event's data and its time there may be a match specification's result, a scheduler's
 * number, or both. The trace flags are not in the file, so their number and type must tell
 * which. */
static void assign_extras(TraceEvent *event, const EtfTerm *extras, size_t count)
{
    TraceEventKind kind = event->shape->kind;
    bool matched = kind == EVENT_CALL || trace_is_message(kind);
    if (count == 2) {
        event->elements[ELEMENT_MATCH_RESULT] = extras[0];
        event->elements[ELEMENT_SCHEDULER] = extras[1];
    } else if (count == 1 && is_scheduler(extras[0], 0)) {
        event->elements[ELEMENT_SCHEDULER] = extras[0];
        event->scheduler_in_doubt = matched;
    } else if (count == 1) {
        event->elements[ELEMENT_MATCH_RESULT] = extras[0];
    }
}

/* Any match specification could add a pid to a receive. Ours wraps it, so that it is known to be
 * the sender. Returns that, which can also be an atom. */
static EtfTerm unwrap_sender(EtfTerm match_result)
{
    EtfTerm pair[2];
    return etf_tuple(match_result, pair, 2) && etf_is_atom(pair[0], "erltrace_from")
               ? pair[1]
               : (EtfTerm){ 0 };
}

static void find_recorded_sender(TraceEvent *event)
{
    EtfTerm *elements = event->elements, sender = unwrap_sender(elements[ELEMENT_MATCH_RESULT]);
    if (!sender.start)
        return;
    elements[ELEMENT_SENDER] = elements[ELEMENT_MATCH_RESULT];
    elements[ELEMENT_MATCH_RESULT] = (EtfTerm){ 0 };
    if (etf_is(sender, ETF_PID) || etf_is(sender, ETF_PORT))
        event->from = sender;
}

bool trace_is_from_timer(const TraceEvent *event)
{
    return event->elements[ELEMENT_SENDER].start &&
           etf_is_atom(unwrap_sender(event->elements[ELEMENT_SENDER]), "timer");
}

/* Parses {trace, Who, Tag, ...}, or with `stamped` {trace_ts, Who, Tag, ..., Time}. */
static void parse_trace(TraceEvent *event, Elements *elements, bool stamped)
{
    EtfToken tag;
    EtfTerm pair[2], *data = elements->at + FIRST_DATA;
    if (elements->count < (size_t)FIRST_DATA + stamped ||
        !etf_match(elements->at[2], ETF_ATOM, &tag))
        return;
    event->tag = tag.atom;
    event->elements[ELEMENT_WHO] = elements->at[1];
    event->elements[ELEMENT_TAG] = elements->at[2];
    if (stamped)
        event->elements[ELEMENT_TIME] = elements->last;

    const TraceShape *shape = trace_event_shape(tag.atom);
    size_t left = elements->count - FIRST_DATA - stamped, size = trace_shape_size(shape);
    event->shape = &trace_unknown_shape;
    if (size == 0 || left < size || left > size + 2)
        return;

    if ((shape->kind == EVENT_IN || shape->kind == EVENT_OUT) && left == 2 &&
        is_scheduler(data[0], 1)) {
        event->elements[ELEMENT_SCHEDULER] =
            *data++; /* OTP 18 puts the scheduler before the data */
        left--;
    }
    assign(event, shape, data);
    assign_extras(event, data + size, left - size);
    if (shape->kind == EVENT_EXCEPTION && etf_tuple(event->elements[ELEMENT_REASON], pair, 2)) {
        event->elements[ELEMENT_CLASS] = pair[0];
        event->elements[ELEMENT_REASON] = pair[1];
    }
}

/* Parses {seq_trace, Label, {Kind, Serial, From, To, Message}}, which may have a time as well. */
static void parse_seq_trace(TraceEvent *event, const Elements *elements)
{
    EtfTerm info[5];
    EtfToken kind;
    const TraceShape *shape;
    if (elements->count != 3 && elements->count != 4)
        return;
    event->shape = &trace_unknown_shape;
    event->elements[ELEMENT_LABEL] = elements->at[1];
    event->elements[ELEMENT_TIME] = elements->at[3];
    if (!etf_tuple(elements->at[2], info, 5) || !etf_match(info[0], ETF_ATOM, &kind) ||
        !(shape = trace_seq_shape(kind.atom)))
        return;
    assign(event, shape, info + 1);
    event->elements[ELEMENT_WHO] =
        event->elements[shape->kind == EVENT_SEQ_RECEIVE ? ELEMENT_TO : ELEMENT_FROM];
}

/* A probe record has [] for a missing party, and a joined one has {Distance, Message} where its
 * shape says ELEMENT_MESSAGE. See probes/probe_log.h and probes/join.h. */
static void finish_probe(TraceEvent *event)
{
    EtfTerm *elements = event->elements, joined[2];
    for (TraceElement party = ELEMENT_FROM; party <= ELEMENT_TO; party++) {
        if (etf_is(elements[party], ETF_NIL))
            elements[party] = (EtfTerm){ 0 };
    }
    elements[ELEMENT_WHO] = elements[elements[ELEMENT_FROM].start ? ELEMENT_FROM : ELEMENT_TO];
    if (etf_tuple(elements[ELEMENT_MESSAGE], joined, 2)) {
        elements[ELEMENT_SEND_DISTANCE] = joined[0];
        elements[ELEMENT_MESSAGE] = joined[1];
    }
}

static void parse_elements(TraceEvent *event, Elements *elements)
{
    EtfToken name, amount;
    if (!etf_match(elements->at[0], ETF_ATOM, &name))
        return;
    bool stamped = etf_atom_is(name.atom, "trace_ts");
    if (stamped || etf_atom_is(name.atom, "trace")) {
        parse_trace(event, elements, stamped);
        return;
    }
    const TraceShape *shape = trace_record_shape(name.atom, elements->count);
    if (shape)
        assign(event, shape, elements->at + 1);
    else if (etf_atom_is(name.atom, "seq_trace"))
        parse_seq_trace(event, elements);
    if (event->shape->kind == EVENT_NONE)
        return;
    event->tag = name.atom;
    event->elements[ELEMENT_TAG] = elements->at[0];
    if (event->shape->kind == EVENT_PROBE)
        finish_probe(event);
    if (event->shape->kind == EVENT_DROP &&
        etf_match(event->elements[ELEMENT_AMOUNT], ETF_INTEGER, &amount))
        event->dropped = (uint64_t)MAX(amount.integer, 0);
}

EtfReader trace_event_parse(TraceEvent *event, EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    EtfToken tuple;
    *event = (TraceEvent){ .shape = &trace_no_shape, .term = term };

    if (etf_next(&reader, &tuple) && tuple.kind == ETF_TUPLE) {
        Elements elements = { .count = tuple.count };
        size_t done = etf_split(&reader, elements.at, MIN(tuple.count, MOST_ELEMENTS));
        if (done < tuple.count && etf_skip_until(&reader, 1))
            elements.last = etf_skip_term(&reader);
        else if (done == tuple.count && done > 0)
            elements.last = elements.at[done - 1];
        parse_elements(event, &elements);
    }
    etf_skip_until(&reader, 0);

    event->kind = event->shape->kind;
    event->from = event->elements[event->shape->from];
    event->to = event->elements[event->shape->to];
    if (event->kind == EVENT_RECEIVE && event->elements[ELEMENT_MATCH_RESULT].start)
        find_recorded_sender(event);
    /* OTP 18 writes {trace, Owner, open, Port, Driver}, while later releases swap owner and
     * port. */
    if (event->kind == EVENT_OPEN && etf_is(event->from, ETF_PORT)) {
        event->to = event->elements[ELEMENT_CHILD] = event->from;
        event->from = event->elements[ELEMENT_WHO];
        event->elements[ELEMENT_OWNER] = (EtfTerm){ 0 };
    }
    event->time = trace_time_of(event->elements[ELEMENT_TIME]);
    return reader;
}

bool trace_is_stamped(EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    EtfToken token;
    return etf_next(&reader, &token) && token.kind == ETF_TUPLE && token.count > FIRST_DATA &&
           etf_next(&reader, &token) && token.kind == ETF_ATOM &&
           etf_atom_is(token.atom, "trace_ts") && etf_next(&reader, &token) &&
           token.children == 0 && etf_next(&reader, &token) && token.kind == ETF_ATOM;
}

void trace_event_of_drop(TraceEvent *event, uint64_t count)
{
    const EtfAtom tag = ETF_ATOM_OF("drop");
    *event = (TraceEvent){
        .kind = EVENT_DROP, .shape = trace_record_shape(tag, 2), .tag = tag, .dropped = count
    };
}

bool trace_mfa_parse(TraceMfa *mfa, EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    EtfToken tuple, module, function, last;
    if (!etf_next(&reader, &tuple) || tuple.kind != ETF_TUPLE || tuple.count < 3 ||
        tuple.count > 4 || !etf_next(&reader, &module) || module.kind != ETF_ATOM ||
        !etf_next(&reader, &function) || function.kind != ETF_ATOM || !etf_next(&reader, &last))
        return false;
    *mfa = (TraceMfa){ .module = module.atom, .function = function.atom };
    if (last.kind == ETF_INTEGER) {
        mfa->arity = (uint32_t)last.integer;
        return last.integer >= 0 && last.integer <= UINT32_MAX;
    }
    mfa->arity = last.count;
    mfa->arguments = (EtfTerm){ last.start, term.end };
    return last.kind == ETF_LIST || last.kind == ETF_BYTE_LIST || last.kind == ETF_NIL;
}

EtfAtom trace_event_node(const TraceEvent *event)
{
    EtfToken who, node;
    if (event->kind != EVENT_LOST_ON && etf_match(event->elements[ELEMENT_NODE], ETF_ATOM, &node))
        return node.atom;
    return etf_peek(event->elements[ELEMENT_WHO], &who) && etf_is_identifier(&who) ? who.id.node
                                                                                   : (EtfAtom){ 0 };
}

void trace_visit_heap(EtfTerm list, TraceHeapVisit *visit, void *data)
{
    EtfTerm entries[MOST_HEAP_KEYS], pair[2];
    EtfToken key, words;
    size_t count = etf_list_elements(list, entries, G_N_ELEMENTS(entries));
    for (size_t i = 0; i < count; i++) {
        if (etf_tuple(entries[i], pair, 2) && etf_match(pair[0], ETF_ATOM, &key) &&
            etf_match(pair[1], ETF_INTEGER, &words) && words.integer >= 0)
            visit(data, key.atom, &words);
    }
}
