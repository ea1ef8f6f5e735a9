/* The fields of our recorder's samples: one for each gauge, a table's name and a sample's time.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void sample_fields_register(int protocol);
void sample_fields_add(const EventFrame *frame, proto_tree *tree);
