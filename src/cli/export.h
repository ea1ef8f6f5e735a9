/* The formats of erltrace export.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/findings.h"
#include "cli/command.h"

typedef struct {
    Command *command;
    Analysis *analysis;
    uint64_t items;  /* written so far */
    int64_t last_ns; /* the latest time of any event */
} Export;

/* Called for each event once the analysis has it, and at the end. */
void perfetto_add_event(Export *export, const TraceEvent *event, const TraceMessage *message);
void perfetto_finish(Export *export);
void folded_finish(Export *export);
