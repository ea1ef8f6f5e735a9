/* Finds the requests and replies in the bytes of one connection, however those are split into reads
 * and writes. Of each message it reads only the start. Decoding the rest is left to Wireshark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/sockets/wire.h"
#include "event/work.h"

typedef enum {
    SAID_REQUEST,      /* a request begins */
    SAID_ABOUT_NEWEST, /* a detail of the request that began last */
    SAID_HOUSEKEEPING, /* that request only keeps the connection alive */
    SAID_LASTING,      /* that request waits by design */
    SAID_ABOUT_OLDEST, /* a detail of the reply to the oldest request that has none yet */
    SAID_REPLY,        /* that request has its reply */
} SaidKind;

typedef struct {
    SaidKind kind;
    WorkDetail detail;
    const char *text; /* one line, safe to print, and valid during the call */
} Said;

typedef struct {
    void (*hear)(void *context, Said said);
    void *context;
} Listener;

typedef struct Dialogue Dialogue;

/* NULL for a protocol whose requests we cannot tell. */
Dialogue *dialogue_new(WireProtocol protocol);
void dialogue_free(Dialogue *dialogue);

/* Takes the next bytes of one direction, which go on from the last or start a message. */
void dialogue_take(Dialogue *dialogue, bool is_from_client, WireBytes bytes,
                   const Listener *listener);

/* Whether the server's bytes so far end within a reply. Only HTTP tells, whose responses are often
 * written in pieces, such as a head and then a body. */
bool dialogue_is_within_reply(const Dialogue *dialogue);

/* Takes a write of the server's whose bytes are not known. Returns whether that is the interim
 * response which the client has asked for, and so not the reply. */
bool dialogue_takes_as_interim(Dialogue *dialogue);

/* For a protocol that has dialogues. */
RequestKind dialogue_kind(WireProtocol protocol);

/* As in DETAIL_SYSTEM. NULL for any protocol but a database's. */
const char *dialogue_system(WireProtocol protocol);
