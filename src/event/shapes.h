/* The tables of records and events. A new event is a new row.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"

/* For {trace, Who, Tag, ...}. An unknown tag has a shape too. */
const TraceShape *trace_event_shape(EtfAtom tag);

/* For the {Kind, Serial, From, To, Message} of a seq_trace record; NULL if unknown. */
const TraceShape *trace_seq_shape(EtfAtom kind);

/* For any other {Name, ...} of this size; NULL if unknown. */
const TraceShape *trace_record_shape(EtfAtom name, size_t arity);

size_t trace_shape_size(const TraceShape *shape);

extern const TraceShape trace_no_shape, trace_unknown_shape;
