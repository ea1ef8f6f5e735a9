/* The erltrace fields that a record states by itself.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void event_fields_register(int protocol);

/* These stand before the term. None is a pid: the first pid that a user meets and
 * applies as a filter should be the term's, which finds every mention of the process. */
void event_fields_add_heading(const EventFrame *frame, proto_tree *tree);

void event_fields_add(const EventFrame *frame, proto_tree *tree);
