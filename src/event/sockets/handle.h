/* The terms that stand for a socket: a port, or a tuple of the socket backend or of ssl.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

typedef enum {
    HANDLE_PORT,
    HANDLE_BACKEND, /* gen_tcp or gen_udp over the socket module */
    HANDLE_NIF,     /* the socket module itself */
    HANDLE_TLS,
} SocketHandleKind;

/* The terms borrow the handle's bytes, and those that it does not have are absent. */
typedef struct {
    SocketHandleKind kind;
    EtfTerm core;   /* the port or reference; for TLS, that of the socket underneath */
    EtfTerm server; /* the process that delivers what is read, unless the port does */
    EtfTerm sender; /* the process that encrypts what is written */
} SocketHandle;

/* False for any other term, and for ssl's listeners and DTLS. Any port is taken. */
bool socket_handle_parse(SocketHandle *handle, EtfTerm term);
