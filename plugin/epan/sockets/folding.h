/* Brings a protocol that was decoded from a socket's bytes into sight. As on a capture, the layers
 * below it then start out closed, and ours is one of those.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void folding_register(void);

/* `ours` is the tree of the erltrace protocol. Call this after the others have added theirs. */
void folding_make_way(const EventFrame *frame, proto_tree *ours);
