/* Hands a socket's bytes to Wireshark's TCP or UDP dissector, behind a header that we make. So
 * reassembly, Decode As, Follow and Export Objects work as on a capture.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

#include <epan/prefs.h>

/* What a frame has of a socket. */
typedef struct {
    SocketFindings found; /* its `part` is SOCKET_PART_NONE if nothing */
    uint8_t *packet;      /* room for a header and then the bytes, in the packet's pool */
} SocketFrame;

void transport_register(module_t *preferences);
void transport_handoff(void);

/* Whether the frame is about a socket, and the preference lets that show. */
bool transport_applies(const EventFrame *frame);

SocketFrame transport_prepare(const EventFrame *frame);

/* Adds Wireshark's own protocols below `root`. No exception of theirs gets out. */
void transport_dissect(const EventFrame *frame, proto_tree *root, const SocketFrame *socket);

/* It lives as long as the packet's pool. */
address transport_address(packet_info *pinfo, const SocketEndpoint *endpoint);
