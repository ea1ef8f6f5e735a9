/* Expert items for a frame that is not a whole record. A malformed term has erlterm's own.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void damage_register(int protocol);
void damage_add_experts(const EventFrame *frame, proto_tree *tree);
