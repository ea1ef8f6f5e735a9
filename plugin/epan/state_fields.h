/* The fields that tell how a server's state has changed.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void state_fields_register(int protocol);

/* Adds the changes that the frame shows. Their rows belong above the term, which has the state. */
void state_fields_add_changes(const EventFrame *frame, proto_tree *tree);

/* Adds the changes that the frame's message has caused, and the link to the latest state. */
void state_fields_add_links(const EventFrame *frame, proto_tree *tree);
