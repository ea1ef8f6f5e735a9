/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/usage/ranking.h"

#include "report/filter.h"
#include "report/story/groups.h"

void ranking_clear(Ranking *ranking)
{
    g_clear_pointer(&ranking->entrants, g_array_unref);
    table_clear(&ranking->numbers);
}

Entrant *ranking_enter(Ranking *ranking, uint64_t key)
{
    if (!ranking->entrants)
        ranking->entrants = g_array_new(false, false, sizeof(Entrant));
    if (!table_get(&ranking->numbers, key)) {
        g_array_append_val(ranking->entrants, ((Entrant){ 0 }));
        table_set(&ranking->numbers, key, ranking->entrants->len);
    }
    return ranking_at(ranking, table_get(&ranking->numbers, key) - 1);
}

void entrant_offer(Entrant *entrant, FrameNumber frame, int64_t figure)
{
    if (frame && (!entrant->frame || figure > entrant->best)) {
        entrant->frame = frame;
        entrant->best = figure;
    }
}

static int highest_first(gconstpointer left, gconstpointer right)
{
    const Entrant *one = left, *other = right;
    return (one->score < other->score) - (one->score > other->score);
}

void ranking_close(Ranking *ranking, guint most)
{
    if (!ranking->entrants)
        return;
    g_array_sort(ranking->entrants, highest_first);
    guint kept = 0;
    for (guint i = 0; i < ranking_count(ranking) && kept < most; i++) {
        /* One whose frames a read filter has withdrawn has none. */
        if (ranking_at(ranking, i)->score > 0 && ranking_at(ranking, i)->frame)
            *ranking_at(ranking, kept++) = *ranking_at(ranking, i);
    }
    g_array_set_size(ranking->entrants, kept);
}

char *ranking_filter(const Ranking *ranking, const Writer *writer, const char *tags)
{
    GString *filter = g_string_new(NULL);
    g_string_printf(filter, "erltrace.tag in {%s} && erltrace.pid in {", tags);
    for (guint i = 0; i < ranking_count(ranking); i++) {
        g_string_append(filter, i > 0 ? ", " : "");
        filter_add_string(filter, writer_find(writer, ranking_at(ranking, i)->frame).who.text);
    }
    return g_string_free(g_string_append_c(filter, '}'), false);
}

uint64_t likeness_on_node(const Analysis *analysis, ProcessId process)
{
    return etf_mix(likeness_of_process(analysis, process),
                   analysis_process(analysis, process).system);
}

void entrant_add_party(Text *words, const Writer *writer, const Entrant *entrant, bool names_node)
{
    if (entrant->members > 1) {
        text_add(words, " in ");
        text_add_int(words, entrant->members);
        text_add(words, " alike");
    }
    if (names_node) {
        text_add(words, " on ");
        text_add(words, writer_find(writer, entrant->frame).who.node);
    }
}

OutlineRow *write_entrant(const Writer *writer, const Entrant *entrant, const char *kind,
                          Text *words)
{
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_DETAIL, kind, entrant->frame, "%s", text_string(words));
    outline_add_count(row, "count", entrant->members);
    return row;
}
