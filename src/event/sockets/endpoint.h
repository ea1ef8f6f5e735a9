/* One end of a connection, from the forms in which OTP writes it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#define IPV4_SIZE 4
#define IPV6_SIZE 16

/* Either part may be unknown. A zeroed one is all unknown. */
typedef struct {
    uint8_t address[IPV6_SIZE];
    uint8_t address_size; /* 0 if it is unknown, or the wildcard that a listener binds to */
    uint16_t port;        /* 0 if it is unknown */
} SocketEndpoint;

/* From an address tuple and a port number. A host name leaves the address unknown. */
SocketEndpoint socket_endpoint_of_terms(EtfTerm address, EtfTerm port);

/* From {Address, Port}, or from a map with `addr` and `port` as the socket module has it. */
SocketEndpoint socket_endpoint_of_term(EtfTerm term);

/* From the inet driver's form: a family, a port and an address. Returns how many bytes that
 * takes, or 0 if they are not of this form. */
size_t socket_endpoint_of_bytes(SocketEndpoint *endpoint, const uint8_t *bytes, size_t size);

/* Takes the parts that `news` knows. */
void socket_endpoint_update(SocketEndpoint *endpoint, const SocketEndpoint *news);
