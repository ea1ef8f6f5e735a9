/* Tells the log events that are news from those that are not. One event can go to several handlers,
 * and a crash is logged by the process that dies and again by its supervisor.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/incidents/incidents.h"

typedef struct LogTracker LogTracker;

LogTracker *logs_new(const Basics *basics, const MessageTracker *messages,
                     const IncidentTracker *incidents);
void logs_free(LogTracker *tracker);
void logs_track(LogTracker *tracker, const Event *event);

/* Whether the event is the first record of a log event of level error or worse, and that is no
 * report of a crash which the trace shows. A crash comes after its report, so this can change. */
bool logs_is_new_error(const LogTracker *tracker, EventId event);

/* Whether the event may have findings that are worth telling of. */
bool logs_is_notable(const LogTracker *tracker, EventId event);

typedef struct {
    bool is_new_error; /* see logs_is_new_error */
    bool is_warning;   /* it is the first record of a log event of that level */
    bool is_repeat;    /* it hands a further handler a log event that the trace has shown already */
    uint32_t gist;     /* of an error or a warning: see trace_log_gist */
} LogFindings;

void logs_find(const LogTracker *tracker, EventId event, LogFindings *found);
