/* Two sources that keep the evidence of loss true when frames are merged or written anew.
 * event/coverage/loss.h describes the records that they make. Each takes over the source that it
 * wraps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"

/* Is told of each frame that is replaced, and what was wrong with it. */
typedef void TraceLossListener(void *data, const TraceFrame *frame, const char *fault);

/* Replaces each frame that is no sound record by a record that says so. dbg would stop reading at
 * the frame itself. */
TraceSource *trace_record_losses(TraceSource *source, TraceLossListener *listener, void *data);

/* If these TraceSources are of several nodes, makes each say before every loss whose it is.
 * After a merge nothing else would show that, and the loss would count against all nodes. */
void trace_attribute_losses(GPtrArray *sources);
