/* Counts the stalls that the VM has reported, and quotes the longest.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/usage/lists.h"

#define MOST_STALLS 1

static void write_heading(const Writer *writer, const Ranking *kinds, FrameNumber worst)
{
    TEXT_ON_STACK(title, TITLE_SIZE);
    int64_t count = 0;
    for (guint i = 0; i < ranking_count(kinds); i++) {
        const Entrant *kind = ranking_at(kinds, i);
        text_add(&title, i == 0 ? "Stalls that the VM reported: " : ", ");
        text_add_int(&title, kind->amount);
        text_add_char(&title, ' ');
        text_add(&title, kind->name);
        add_to_sum(&count, kind->amount);
    }
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_ITEM, "stalls", worst, "%s", text_string(&title));
    row->filter = g_strdup("erltrace.tag == \"stall\"");
    outline_add_count(row, "count", count);
}

void write_stalls(const Writer *writer, bool names_nodes)
{
    const GArray *stalls = sightings_of_stalls(analysis_sightings(writer->analysis));
    g_auto(Ranking) kinds = { 0 };
    g_auto(Ranking) alike = { 0 };
    for (guint i = 0; i < stalls->len; i++) {
        const Stall *stall = &g_array_index(stalls, Stall, i);
        Entrant *kind = ranking_enter(&kinds, etf_mix((uintptr_t)stall->kind, 0));
        kind->name = stall->kind;
        add_to_sum(&kind->amount, stall->count);
        Entrant *group =
            ranking_enter(&alike, etf_mix(likeness_on_node(writer->analysis, stall->process),
                                          (uintptr_t)stall->kind));
        add_to_sum(&group->amount, stall->count);
        entrant_offer(group, writer_frame(writer, stall->event), stall->longest);
        /* A busy port has no time, and so its count decides. */
        group->score = (double)MAX(group->best, group->amount);
    }
    ranking_close(&alike, writer_most(writer, MOST_STALLS));
    if (ranking_count(&alike) == 0)
        return;
    write_heading(writer, &kinds, ranking_at(&alike, 0)->frame);
    for (guint i = 0; i < ranking_count(&alike); i++) {
        const Entrant *group = ranking_at(&alike, i);
        TEXT_ON_STACK(words, WORDS_SIZE);
        text_add(&words, group->amount > 1 ? "the worst of " : "once");
        if (group->amount > 1)
            text_add_int(&words, group->amount);
        entrant_add_party(&words, writer, group, names_nodes);
        OutlineRow *row = outline_add(writer->outline, DEPTH_DETAIL, "stall", group->frame, "%s",
                                      text_string(&words));
        outline_add_count(row, "count", group->amount);
        outline_add_time(row, "longest", group->best > 0 ? group->best : NO_DURATION);
    }
}
