/* The evidence that events are missing at some place in a trace.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/record.h"

typedef struct {
    /* The node whose events are missing. `bytes` is NULL if it could be any node in the file. */
    EtfAtom node;

    /* The record is only cut short or malformed. If nothing follows it, the trace has merely
     * ended there, and no event is missing from its middle. */
    bool may_be_end;
} TraceLoss;

/* Whether this record stands for missing events: it counts dropped ones, or cannot be read. */
bool trace_record_is_loss(const TraceRecord *record, TraceLoss *loss);
