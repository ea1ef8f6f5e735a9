/* Finds what keeps growing until the trace ends: a gauge of a node, process or table, the processes
 * of one role, or the ticks of a timer. No trace proves a leak, so this only says what was
 * measured, and whether that is enough to be a problem.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/coverage.h"
#include "analysis/messages/messages.h"
#include "analysis/roles/roles.h"
#include "analysis/vitals/ticks.h"
#include "analysis/vitals/trend.h"

typedef struct GrowthTracker GrowthTracker;

GrowthTracker *growth_new(const Basics *basics, const CoverageTracker *coverage,
                          const MessageTracker *messages, const RoleTracker *roles,
                          const ReadingTracker *readings, const TickTracker *ticks);
void growth_free(GrowthTracker *tracker);

/* Looks again if the messages have been reviewed since the last time. */
void growth_review(GrowthTracker *tracker);

typedef enum {
    GROWTH_OF_GAUGE,
    GROWTH_OF_ROLE,  /* its readings count the living processes; their events are births */
    GROWTH_OF_TICKS, /* its readings are ticks in a second */
} GrowthKind;

typedef struct {
    GrowthKind kind;
    Rise rise;
    double weight;      /* from 1 on it is a problem */
    bool is_of_problem; /* it is one, or another gauge of its subject is */
    ProcessId process;  /* whose gauge, table or timer it is; of a role, its latest process */

    const Subject *subject; /* of a gauge */
    Gauge gauge;
    int64_t limit; /* of a node's count, or 0 */

    uint32_t births, exits; /* of a role */
} Growth;

/* They are numbered from 0, and those of one subject stand together. */
guint growth_count(const GrowthTracker *tracker);
const Growth *growth_at(const GrowthTracker *tracker, guint index);

/* The first problem of the subject whose growth this event shows, or NULL. That is known by the
 * event of its last reading. */
const Growth *growth_of_event(const GrowthTracker *tracker, EventId event);
