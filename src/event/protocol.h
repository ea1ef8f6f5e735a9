/* Recognises OTP's own messages by their shape.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

typedef enum {
    MESSAGE_PLAIN,
    MESSAGE_CALL,   /* gen_server, gen_statem and gen_event */
    MESSAGE_SYSTEM, /* sys */
    MESSAGE_IO,
    MESSAGE_TASK, /* the work that Elixir's Task hands its process */
    MESSAGE_CAST,
    MESSAGE_REPLY, /* by shape alone: any pair that starts with a tag */
    MESSAGE_IO_REPLY,
    MESSAGE_DOWN,
    MESSAGE_EXIT,
    MESSAGE_TIMEOUT, /* also what an expired `after` looks like */
} TraceMessageKind;

typedef struct {
    TraceMessageKind kind;
    EtfTerm body;    /* without the protocol's wrapping; for DOWN and EXIT, the reason */
    EtfTerm process; /* the caller, or the process that ended */
    EtfTerm tag;     /* what a reply repeats; for DOWN, the monitor */
    EtfTerm monitor; /* the reference in the tag that a DOWN would name, if there is one */
    EtfTerm alias;   /* the reference that the reply is sent to, if it is not sent to the caller */
    EtfTerm node;    /* what tells apart the tags of one task stream, or of an old multi_call */
} TraceMessage;

void trace_message_parse(TraceMessage *message, EtfTerm term);

static inline bool trace_is_request(TraceMessageKind kind)
{
    return kind >= MESSAGE_CALL && kind <= MESSAGE_TASK;
}

static inline bool trace_is_reply(TraceMessageKind kind)
{
    return kind == MESSAGE_REPLY || kind == MESSAGE_IO_REPLY;
}
