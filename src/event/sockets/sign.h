/* What one event shows of a socket, by its shape alone. docs/sockets.md lists the shapes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/observation.h"
#include "event/sockets/endpoint.h"

typedef enum {
    SIGN_DATA,
    SIGN_END,           /* no more comes in its direction */
    SIGN_ASK_TO_READ,   /* a passive read begins, whose result may not name the socket */
    SIGN_FAILURE,       /* the process's latest write has failed, for the reason in `content` */
    SIGN_OPEN,          /* a port is opened */
    SIGN_ACCEPT,        /* the listener has a new connection, which is the `content` */
    SIGN_CONTROL,       /* a port is asked something: {Operation, Bytes} */
    SIGN_CONTROL_REPLY, /* and answers with bytes */
    SIGN_OPTIONS,       /* a list of options, or of our recorder's facts */
    SIGN_MENTION,       /* only that it is a socket */
} SocketSignKind;

typedef enum {
    SOCKET_READ,
    SOCKET_WRITE,
    SOCKET_DIRECTIONS,
} SocketDirection;

/* How the event says which socket it is about. */
typedef enum {
    NAMED_BY_HANDLE,     /* `socket` is one */
    NAMED_BY_ANY_PORT,   /* `socket` is a port, but the event would look the same for any port */
    NAMED_BY_SERVER,     /* `socket` is a pid, which serves a socket if the request fits it */
    NAMED_BY_ANY_SERVER, /* the same, but any server could get such a request */
    NAMED_BY_REQUEST,    /* it is a reply, which counts if its request was an ASK_TO_READ */
    NAMED_BY_CALL,       /* it is the return of an ASK_TO_READ */
    NAMED_BY_WRITE,      /* it is the return of the process's latest write */
} SocketNaming;

/* The same bytes can pass several places that a trace watches. Each place shows them once. */
typedef enum {
    WITNESS_SEND,
    WITNESS_RECEIVE,
    WITNESS_RECORDER,
    WITNESS_FUNCTION, /* and one more for each further argument, since the arities call each other
                       */
    WITNESS_COUNT = WITNESS_FUNCTION + 4,
} SocketWitness;

/* What stands before the bytes in the `content`. */
typedef enum {
    WRAPPED_IN_NOTHING,
    WRAPPED_AS_COMMAND, /* a reference from OTP 26 on, and a datagram's address */
    WRAPPED_BY_WRITER,  /* that reference, if a process has made the command itself */
    WRAPPED_AS_READ,    /* a datagram's address */
    WRAPPED_FOR_TLS,    /* in newer releases, the length that {packet, N} adds */
} SocketWrapping;

/* The terms borrow the record's bytes. */
typedef struct {
    SocketSignKind kind;
    SocketNaming naming;
    EtfTerm socket;
    EtfTerm content;
    SocketDirection direction; /* of data or an end */
    SocketWitness witness;
    SocketWrapping wrapping;
    bool is_datagram;    /* false if the event does not tell */
    bool is_delivery;    /* a message of the socket's own, which a process could also pass on */
    SocketEndpoint peer; /* of a datagram, if the event has it outside the `content` */
} SocketSign;

/* False if the event cannot be about a socket. That takes few steps. */
bool socket_sign_parse(SocketSign *sign, const TraceObservation *seen);

/* Whether a read has come as a message from a socket in active mode. */
bool socket_read_is_unasked(const TraceObservation *seen);
