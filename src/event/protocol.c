/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/protocol.h"

#include "etf/term.h"

#include <glib.h>

#define MOST_ELEMENTS 5

/* Splits a list of the form [Head | Tail], which has exactly one element before its tail. */
static bool split_cell(EtfTerm term, EtfTerm *head, EtfTerm *tail)
{
    if (etf_list_elements(term, head, 1) != 1 || etf_u32(term.start + 1) != 1)
        return false;
    *tail = (EtfTerm){ head->end, term.end };
    return true;
}

/* If the term has one of the forms that OTP uses as a request's tag, sets the message's tag,
 * monitor, alias and node from it. Otherwise returns false and changes nothing. */
static bool parse_tag(TraceMessage *message, EtfTerm tag)
{
    EtfToken token;
    EtfTerm parts[2], monitor = tag, alias = { 0 }, qualifier = { 0 };
    if (!etf_peek(tag, &token))
        return false;
    if (token.kind == ETF_LIST && split_cell(tag, &parts[0], &monitor)) {
        /* [alias | Ref], or [[alias | Ref] | Monitor] */
        alias = monitor;
        if (!etf_is_atom(parts[0], "alias") &&
            !(split_cell(parts[0], &parts[1], &alias) && etf_is_atom(parts[1], "alias")))
            return false;
    } else if (token.kind == ETF_TUPLE && etf_tuple(tag, parts, 2)) {
        /* {'$gen_request_id', Ref}, {Ref, Node}, or a task stream's {Ref, Position} */
        bool request_id = etf_is_atom(parts[0], "$gen_request_id");
        monitor = parts[request_id];
        if (!request_id && !etf_is(qualifier = parts[1], ETF_ATOM) &&
            !etf_is(qualifier, ETF_INTEGER))
            return false;
    } else if (token.kind != ETF_REF) {
        return false;
    }
    if (token.kind != ETF_REF && !etf_is(monitor, ETF_REF))
        return false;
    message->tag = tag;
    message->monitor = monitor;
    message->alias = alias;
    message->qualifier = qualifier;
    return true;
}

/* Each parser is given a tuple's elements, and confirms what the first one suggests. */

/* Parses {Label, {From, Tag}, Request}. Like the parsers below, it is given the elements of a tuple
 * that fits a row of `shapes`, and returns false if the rest of the tuple does not fit. */
static bool parse_call(TraceMessage *message, const EtfTerm *elements)
{
    EtfTerm from[2];
    if (!etf_tuple(elements[1], from, 2) || !etf_is(from[0], ETF_PID))
        return false;
    message->process = from[0];
    message->tag = from[1];
    /* A call that is written by hand can have any tag. The label '$gen_call' is proof enough. */
    return parse_tag(message, from[1]) || etf_is_atom(elements[0], "$gen_call");
}

static bool parse_io_request(TraceMessage *message, const EtfTerm *elements)
{
    message->process = elements[1];
    return etf_is(elements[1], ETF_PID) && parse_tag(message, elements[2]);
}

static bool parse_io_reply(TraceMessage *message, const EtfTerm *elements)
{
    return parse_tag(message, elements[1]);
}

static bool parse_reply(TraceMessage *message, const EtfTerm *elements)
{
    return parse_tag(message, elements[0]);
}

/* {Owner, Ref, ReplyTo, Callers, {M, F, Args}} */
static bool parse_task(TraceMessage *message, const EtfTerm *elements)
{
    EtfTerm work[3];
    bool to_alias = etf_is(elements[2], ETF_REF);
    if (!(to_alias || etf_is(elements[2], ETF_PID)) || !etf_tuple(elements[4], work, 3) ||
        !etf_is(work[0], ETF_ATOM) || !parse_tag(message, elements[1]))
        return false;
    message->process = elements[0];
    if (to_alias)
        message->alias = elements[2];
    return true;
}

static bool parse_down(TraceMessage *message, const EtfTerm *elements)
{
    message->process = elements[3];
    return parse_tag(message, elements[1]);
}

static bool parse_exit(TraceMessage *message, const EtfTerm *elements)
{
    message->process = elements[1];
    return etf_is(elements[1], ETF_PID) || etf_is(elements[1], ETF_PORT);
}

/* A message is matched by its size, the kind of its first element and, if that is an atom, its
 * label. In every shape the body is the last element. */
static const struct {
    uint32_t arity;
    EtfKind first;
    EtfAtom label;
    TraceMessageKind kind;
    bool (*parse)(TraceMessage *message, const EtfTerm *elements);
} shapes[] = {
    { 3, ETF_ATOM, ETF_ATOM_OF("$gen_call"), MESSAGE_CALL, parse_call },
    { 2, ETF_ATOM, ETF_ATOM_OF("$gen_cast"), MESSAGE_CAST, NULL },
    { 2, ETF_REF, { 0 }, MESSAGE_REPLY, parse_reply },
    { 2, ETF_LIST, { 0 }, MESSAGE_REPLY, parse_reply },
    { 2, ETF_TUPLE, { 0 }, MESSAGE_REPLY, parse_reply },
    { 5, ETF_ATOM, ETF_ATOM_OF("DOWN"), MESSAGE_DOWN, parse_down },
    { 3, ETF_ATOM, ETF_ATOM_OF("EXIT"), MESSAGE_EXIT, parse_exit },
    { 3, ETF_ATOM, ETF_ATOM_OF("system"), MESSAGE_SYSTEM, parse_call },
    { 3, ETF_PID, { 0 }, MESSAGE_CALL, parse_call }, /* gen_event's label is the caller */
    { 4, ETF_ATOM, ETF_ATOM_OF("io_request"), MESSAGE_IO, parse_io_request },
    { 3, ETF_ATOM, ETF_ATOM_OF("io_reply"), MESSAGE_IO_REPLY, parse_io_reply },
    { 5, ETF_PID, { 0 }, MESSAGE_TASK, parse_task },
};

void trace_message_parse(TraceMessage *message, EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    EtfToken outer, first;
    EtfTerm elements[MOST_ELEMENTS];
    *message = (TraceMessage){ .body = term };
    if (!etf_next(&reader, &outer))
        return;
    if (outer.kind == ETF_ATOM && etf_atom_is(outer.atom, "timeout"))
        message->kind = MESSAGE_TIMEOUT;
    if (outer.kind != ETF_TUPLE || !etf_next(&reader, &first))
        return;

    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (shapes[i].arity != outer.count || shapes[i].first != first.kind ||
            (first.kind == ETF_ATOM && !etf_atom_is_ascii(first.atom, shapes[i].label)))
            continue;
        etf_tuple(term, elements, outer.count);
        if (shapes[i].parse && !shapes[i].parse(message, elements)) {
            *message = (TraceMessage){ .body = term };
            return;
        }
        message->kind = shapes[i].kind;
        message->body = elements[outer.count - 1];
        return;
    }
}
