/* The generated fields: what the analysis knows about a frame.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void analysis_fields_register(int protocol);

/* The frames that belong with this one, such as its reply or its return. */
void analysis_fields_add_links(const EventFrame *frame, proto_tree *tree);

/* The reply time comes last, so that its parts can follow. */
void analysis_fields_add_request_and_times(const EventFrame *frame, proto_tree *tree);

void analysis_fields_add_stack(const EventFrame *frame, proto_tree *tree);
