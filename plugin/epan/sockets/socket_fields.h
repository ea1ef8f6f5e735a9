/* The fields of a frame that is about a socket.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void socket_fields_register(int protocol);

/* Without a tree, this still adds the expert items. */
void socket_fields_add(const EventFrame *frame, proto_tree *tree, const SocketFindings *socket);
