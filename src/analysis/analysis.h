/* Connects the events of a trace. Keeps frame numbers, times and hashes, never payloads.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/protocol.h"
#include "event/record.h"

typedef struct Analysis Analysis;

Analysis *analysis_new(void);
void analysis_free(Analysis *analysis);

/* Takes each frame once, in order. `ns` is the frame's time, which may have been shifted.
 * A number that is given again withdraws the earlier frame, as a read filter does. */
void analysis_add(Analysis *analysis, uint32_t frame, int64_t ns, const TraceRecord *record,
                  const TraceMessage *message);

/* Marks a place where events are missing, though no record says so. */
void analysis_add_gap(Analysis *analysis);
