/* Tells the callback module of a server whose start is not known. Where the snapshot cannot read
 * that from the dictionary, a `took` hook brings the module along with each message.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/table.h"
#include "live/stream/hooks.h"

/* A zeroed one is ready for use. */
typedef struct {
    Table told; /* the living processes whose code a record has told */
} Modules;

void modules_clear(Modules *modules);

/* Is shown every event. At a server's first `took` it gives the sink
 * {name, Pid, {Module, init, 1}, Time}. */
void modules_add_record(Modules *modules, const Hook *hook, const TraceEvent *event,
                        const EventSink *sink);
