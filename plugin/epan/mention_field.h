/* The hidden field erltrace.mentions, which finds whatever a user pastes from a shell or a log.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void mention_field_register(int protocol);

/* Call this last, since it may use up the frame's items. */
void mention_field_add(const EventFrame *frame, proto_tree *tree);
