/* The fields that explain a frame: its causes, where a request's time went, and an exit's incident.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void cause_fields_register(int protocol);
void cause_fields_add(const EventFrame *frame, proto_tree *tree);
