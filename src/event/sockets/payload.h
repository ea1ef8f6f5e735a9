/* The bytes that an event has read from a socket or written to it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/sockets/sign.h"

#include <glib.h>

/* Replaces `bytes` with those of a SIGN_DATA. What {packet, http} has parsed is spelled again, with
 * single spaces. `is_datagram` is what is known of the socket. The sign gets what the wrapping
 * says about a datagram. False if the content is no data, as where a recording has left it out. */
bool socket_payload(GByteArray *bytes, SocketSign *sign, bool is_datagram);

/* Whether a command starts with the reference that only prim_inet puts there. */
bool socket_command_has_reference(EtfTerm content);
