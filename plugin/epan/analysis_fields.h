/* The generated fields: what the analysis knows about a frame.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void analysis_fields_register(int protocol);

/* Links, times and names. They stand before the term, and none is a pid. */
void analysis_fields_add_links(const EventFrame *frame, proto_tree *tree);

void analysis_fields_add(const EventFrame *frame, proto_tree *tree);
