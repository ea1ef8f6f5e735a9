/* Makes the records of log events. An event is held until logger's primary filters have passed it.
 * A server's state may be huge or secret, so crash reports lose it: the agent's hook has left it
 * out where a pattern can, and this finds it in the other places.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/stream/hooks.h"

/* A zeroed one is ready for use. */
typedef struct {
    /* For each process, the level and the message of its latest event. When the first table is full
     * it becomes the second, and so only the oldest events are forgotten. */
    GHashTable *held[2];
} Logs;

void logs_clear(Logs *logs);

/* Give it every event, with its hook. */
void logs_add_record(Logs *logs, const Hook *hook, const TraceEvent *event, const EventSink *sink);
