/* Writes a timeline as Trace Event JSON, which Perfetto opens.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"
#include "report/timeline/timeline.h"

/* Start with only `command` set. */
typedef struct {
    Command *command;
    bool has_items;
    GHashTable *named_systems;
    uint64_t deep_calls, backward_arrows; /* that were left out */
} Perfetto;

TimelineCanvas perfetto_begin(Perfetto *perfetto);

/* Completes the JSON, unless the command has failed, warns of what was left out, and frees what the
 * writer holds. */
void perfetto_end(Perfetto *perfetto);
