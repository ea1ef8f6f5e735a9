/* Recognises the messages of OTP's own protocols, such as a gen_server call and its reply, by their
 * shape. A request carries a tag, usually made from a reference, and its reply repeats that tag.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

typedef enum {
    MESSAGE_PLAIN,  /* none of the below */
    MESSAGE_CALL,   /* gen_server, gen_statem and gen_event */
    MESSAGE_SYSTEM, /* a request from the sys module */
    MESSAGE_IO,     /* an io_request */
    MESSAGE_TASK,   /* the work that Elixir's Task hands its process */
    MESSAGE_CAST,
    MESSAGE_REPLY, /* any pair that starts with a tag, whether or not a request had that tag */
    MESSAGE_IO_REPLY,
    MESSAGE_DOWN,
    MESSAGE_EXIT,
    MESSAGE_TIMEOUT, /* the atom timeout, which is also how an expired `after` is traced */
} TraceMessageKind;

/* The parts of a message. They borrow its bytes, and those that it does not have are absent. */
typedef struct {
    TraceMessageKind kind;
    EtfTerm body;    /* without the protocol's wrapping; for DOWN and EXIT, the reason */
    EtfTerm process; /* the caller, or the process that ended */
    EtfTerm tag;     /* what a reply repeats; for DOWN, the monitor */
    EtfTerm monitor; /* the reference in the tag that a DOWN would name, if there is one */
    EtfTerm alias;   /* the reference that the reply is sent to, if it is not sent to the caller */
    /* The second element of a tag {Ref, Node} from an old multi_call, or {Ref, Position} from a
     * task stream. Those requests share one reference, so only this tells them apart. */
    EtfTerm qualifier;
} TraceMessage;

/* Never fails. A term of no known shape is MESSAGE_PLAIN, with the whole term as its body. */
void trace_message_parse(TraceMessage *message, EtfTerm term);

static inline bool trace_is_request(TraceMessageKind kind)
{
    return kind >= MESSAGE_CALL && kind <= MESSAGE_TASK;
}

static inline bool trace_is_reply(TraceMessageKind kind)
{
    return kind == MESSAGE_REPLY || kind == MESSAGE_IO_REPLY;
}
