/* Looks up the shape of a record, which gives its kind and the meanings of its elements. To support
 * a new event, add a row to a table in shapes.c.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"

/* For {trace, Who, Tag, ...}. Returns trace_unknown_shape for an unknown tag. */
const TraceShape *trace_event_shape(EtfAtom tag);

/* For the {Kind, Serial, From, To, Message} of a seq_trace record; NULL if unknown. */
const TraceShape *trace_seq_shape(EtfAtom kind);

/* For any other {Name, ...} of this size; NULL if unknown. */
const TraceShape *trace_record_shape(EtfAtom name, size_t arity);

/* How many elements follow the tag in this shape. */
size_t trace_shape_size(const TraceShape *shape);

/* The shapes of EVENT_NONE and EVENT_UNKNOWN. */
extern const TraceShape trace_no_shape, trace_unknown_shape;
