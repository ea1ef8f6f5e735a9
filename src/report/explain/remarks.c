/* What stands still or grows without being a problem may still be what the reader is looking for.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/sections.h"
#include "report/vitals/growths.h"

#define MOST_PLACES 3
#define MOST_GROWTHS 2

/* Beside a problem, the loops that are most likely idle would only distract. */
void write_stills(const Writer *writer, const Survey *survey, bool has_problems)
{
    const Groups *places = &survey->stills;
    guint count = groups_count(places), told = MIN(count, writer_most(writer, MOST_PLACES));
    groups_rank(places);
    while (has_problems && !writer->is_unabridged && told > 0 &&
           groups_at(places, told - 1)->worst < TELLING_INTEREST)
        told--;
    outline_add(writer->outline, DEPTH_SECTION, "still", NO_FRAME, "%s",
                told > 0 ? "Standing still, which may just be idle" : "");
    if (told == 0)
        return;
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "still", NO_FRAME, "%s", "");
    row->filter = g_strdup("erltrace.tag == \"still\"");
    outline_add_count(row, "places", count);
    for (guint i = 0; i < told; i++)
        writer_quote(writer, DEPTH_DETAIL, "still", "stands", groups_at(places, i)->example,
                     groups_at(places, i)->count, false);
}

static int steepest_first(gconstpointer left, gconstpointer right)
{
    const Growth *one = *(const Growth *const *)left, *other = *(const Growth *const *)right;
    return (one->weight < other->weight) - (one->weight > other->weight);
}

void write_lesser_growth(const Writer *writer)
{
    const GrowthTracker *tracker = analysis_growth(writer->analysis);
    g_autoptr(GPtrArray) lesser = g_ptr_array_new();
    for (guint i = 0; i < growth_count(tracker); i++) {
        const Growth *growth = growth_at(tracker, i);
        const Growth **before =
            lesser->len > 0 ? (const Growth **)&lesser->pdata[lesser->len - 1] : NULL;
        if (growth->is_of_problem)
            continue;
        /* Of the gauges of one subject, the steepest stands for all. */
        if (!before || !growth->subject || (*before)->subject != growth->subject)
            g_ptr_array_add(lesser, (void *)growth);
        else if (growth->weight > (*before)->weight)
            *before = growth;
    }
    g_ptr_array_sort(lesser, steepest_first);
    outline_add(writer->outline, DEPTH_SECTION, "growing", NO_FRAME, "%s",
                lesser->len > 0
                    ? "Growing or large, though this trace is too short to call it a problem"
                    : "");
    for (guint i = 0; i < MIN(lesser->len, writer_most(writer, MOST_GROWTHS)); i++)
        write_growth(writer, lesser->pdata[i]);
}
