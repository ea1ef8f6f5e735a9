/* Recognises the protocol on a socket, and where its messages start, from the bytes of one read or
 * write. Decoding is left to Wireshark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/text.h"

typedef enum {
    WIRE_UNKNOWN,
    WIRE_HTTP,
    WIRE_HTTP2,
    WIRE_WEBSOCKET,
    WIRE_MQTT,
    WIRE_POSTGRESQL,
    WIRE_MYSQL,
    WIRE_REDIS,
    WIRE_AMQP,
    WIRE_COUNT,
} WireProtocol;

typedef struct {
    const uint8_t *data;
    size_t size;
} WireBytes;

/* The protocol that only these bytes would open, and whether it is its client that sends them. */
WireProtocol wire_recognise(WireBytes bytes, bool *is_from_client);

/* The protocol that has this well-known port, in clear text or over TLS. */
WireProtocol wire_of_port(uint16_t port);

/* Returns `expected`, or a protocol that it can be upgraded to, if the bytes start with a message
 * of that. Else WIRE_UNKNOWN. With none expected, it takes one whose frames are unmistakable. */
WireProtocol wire_resume(WireProtocol expected, WireBytes bytes);

/* Whether the bytes are TLS records. With `must_be_hello`, whether they start a handshake. */
bool wire_is_tls(WireBytes bytes, bool must_be_hello);

/* Adds the method and the path of the request line that the bytes start with, or go on with. It
 * adds printable ASCII only, and no query. Returns whether the path has ended. */
bool wire_add_http_name(Text *name, WireBytes bytes);

bool wire_starts_http_request(WireBytes bytes);

/* Whether a further request follows the first, as when a client pipelines them. */
bool wire_has_several_http_requests(WireBytes bytes);
