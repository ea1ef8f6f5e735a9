/* Says what is wrong with a frame that is not a whole record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void damage_register(int protocol);
void damage_add_experts(const EventFrame *frame, proto_tree *tree);

/* A few words for the Info column, or NULL if the record is sound. */
const char *damage_summary(const EventFrame *frame);
