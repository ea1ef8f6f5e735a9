/* The erltrace fields that a record states by itself.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"
#include "event/callers.h"

void event_fields_register(int protocol);

/* The kind of event and its function, which stand before the term. */
void event_fields_add_heading(const EventFrame *frame, proto_tree *tree);

/* The term has a row for most of these, so only those are shown that put it in other words. */
void event_fields_add(const EventFrame *frame, proto_tree *tree);

/* Adds a function with its file and line. Its row follows the user's syntax. */
proto_item *event_fields_add_place(const TermOut *out, int field, EtfTerm span,
                                   const TracePlace *place);
