/* A stretch is cut into quarters, and the lowest reading of each is its floor. It keeps rising if
 * the floors do, also from the third to the last.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/trend.h"

#define QUARTERS 4

/* A shorter stretch proves nothing, nor does one that is less than a third of the trace. */
#define SHORTEST_NS (NS_PER_SECOND * 7 / 5)
#define TRACE_PARTS 3

/* A floor counts as higher if it has at least one in so many of the whole rise. */
#define STEP_PARTS 10

static int64_t floor_of(const Reading *readings, guint count, guint quarter)
{
    int64_t lowest = INT64_MAX;
    for (guint i = count * quarter / QUARTERS; i < count * (quarter + 1) / QUARTERS; i++)
        lowest = MIN(lowest, readings[i].value);
    return lowest;
}

/* A heap grows in jumps, so one of the earlier steps may be level. */
static bool keeps_rising(const Reading *readings, guint count)
{
    int64_t floors[QUARTERS];
    for (guint quarter = 0; quarter < QUARTERS; quarter++)
        floors[quarter] = floor_of(readings, count, quarter);
    int64_t step = MAX((floors[3] - floors[0]) / STEP_PARTS, 1);
    return floors[1] >= floors[0] && floors[2] >= floors[1] && floors[2] >= floors[0] + step &&
           floors[3] >= floors[2] + step;
}

Rise trend_rise(const GArray *series, int64_t start_ns, int64_t end_ns)
{
    int64_t part_ns = (end_ns - start_ns) / TRACE_PARTS;
    const Reading *last = series ? &g_array_index(series, Reading, series->len - 1) : NULL;
    if (!last || last->ns < end_ns - part_ns)
        return (Rise){ 0 };
    const guint counts[] = { series->len, (series->len + 1) / 2 };
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        const Reading *first = last + 1 - counts[i];
        if (counts[i] >= QUARTERS && last->ns - first->ns >= MAX(SHORTEST_NS, part_ns) &&
            last->value > first->value && keeps_rising(first, counts[i]))
            return (Rise){ *first, *last };
    }
    return (Rise){ 0 };
}
