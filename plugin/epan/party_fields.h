/* The erltrace fields that say who a frame's processes are.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void party_fields_register(int protocol);

/* The pid, role and name of the traced process and of the other party. */
void party_fields_add(const EventFrame *frame, proto_tree *tree);

/* What the traced process runs, who started it, and where it begins and ends. */
void party_fields_add_life(const EventFrame *frame, proto_tree *tree);
