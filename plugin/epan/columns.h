/* The packet list's Source, Destination and Info.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void columns_register(int protocol);
void columns_set(const EventFrame *frame);

/* The parties as hidden fields, for custom columns and for filters made from an address. */
void columns_add_fields(const EventFrame *frame, proto_tree *tree);
