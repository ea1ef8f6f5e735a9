/* Ranks processes and ETS tables by their memory at the end. One that had much more for a while is
 * ranked by that peak.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/usage/lists.h"

/* What has less than these bytes, or this percentage of its node's memory, is not told of. */
#define NOTABLE_BYTES 10000000
#define NOTABLE_PERCENT 2

/* An entrant's amount is its own memory, and its extra that of the binaries that it refers to. */
typedef struct {
    Ranking at_end; /* these are sums */
    Ranking peaks;  /* these are of the one member that had the most */
} Holders;

static void offer_peak(Entrant *peak, const Analysis *analysis, const Subject *subject, Gauge gauge)
{
    const GArray *sizes = subject->series[gauge], *binaries = subject->series[GAUGE_BINARIES];
    for (guint i = 0, next = 0; i < sizes->len; i++) {
        Reading size = g_array_index(sizes, Reading, i), of_binaries = { 0 };
        for (; binaries && next < binaries->len &&
               g_array_index(binaries, Reading, next).event <= size.event;
             next++)
            of_binaries = g_array_index(binaries, Reading, next);
        if (size.value + of_binaries.value > peak->amount + peak->extra)
            *peak = (Entrant){ analysis_frame_of(analysis, size.event),
                               .members = 1,
                               .amount = size.value,
                               .extra = of_binaries.value,
                               .key = peak->key,
                               .name = subject->table };
    }
}

static void enter(Holders *holders, const Analysis *analysis, const Subject *subject)
{
    const ReadingTracker *readings = analysis_readings(analysis);
    Gauge gauge = subject->table ? GAUGE_TABLE_MEMORY : GAUGE_MEMORY;
    Reading size = latest_reading(subject, gauge);
    if (size.value < 0)
        return;
    uint64_t key = subject->table ? etf_mix((uintptr_t)subject->table, subject->system)
                                  : likeness_on_node(analysis, subject->process);
    offer_peak(ranking_enter(&holders->peaks, key), analysis, subject, gauge);
    Entrant *holder = ranking_enter(&holders->at_end, key);
    /* A process with a very long mailbox is no longer weighed, and keeps its last weight. */
    if (!readings_is_current(readings, subject->system, subject->latest) ||
        analysis_has_exited(analysis, subject->process))
        return;
    int64_t binaries = MAX(latest_reading(subject, GAUGE_BINARIES).value, 0);
    holder->name = subject->table;
    holder->members++;
    entrant_offer(holder, analysis_frame_of(analysis, size.event), size.value + binaries);
    add_to_sum(&holder->amount, size.value);
    add_to_sum(&holder->extra, binaries);
    /* Several can refer to one binary, which the node has only once. */
    int64_t of_node =
        latest_reading(readings_of_node(readings, subject->system), GAUGE_BINARY_MEMORY).value;
    if (of_node >= 0)
        holder->extra = MIN(holder->extra, of_node);
}

static bool is_notable(const Writer *writer, const Entrant *holder)
{
    const Subject *node = readings_of_node(analysis_readings(writer->analysis),
                                           writer_find(writer, holder->frame).who.system);
    int64_t of_node = latest_reading(node, GAUGE_NODE_MEMORY).value;
    return holder->amount + holder->extra >= MAX(NOTABLE_BYTES, of_node / 100 * NOTABLE_PERCENT);
}

/* A peak that has passed takes the place of its entrant, and is known by having no members. */
static void score(const Writer *writer, Entrant *holder, const Entrant *peak)
{
    if (has_passed(peak->amount + peak->extra, holder->amount + holder->extra) &&
        is_notable(writer, peak)) {
        *holder = *peak;
        holder->members = 0;
    }
    if (writer->is_unabridged || is_notable(writer, holder))
        holder->score = (double)(holder->amount + holder->extra);
}

static void write_holder(const Writer *writer, const Entrant *holder, bool names_nodes)
{
    TEXT_ON_STACK(words, WORDS_SIZE);
    trace_add_amount(&words, UNIT_BYTES, holder->amount + holder->extra);
    entrant_add_party(&words, writer, holder, names_nodes);
    if (holder->members == 0)
        text_add(&words, ", for a while");
    OutlineRow *row = write_entrant(writer, holder, holder->name ? "table" : "process", &words);
    outline_add_count(row, "memory", holder->amount);
    if (!holder->name)
        outline_add_count(row, "binaries", holder->extra);
}

void write_most_memory(const Writer *writer, bool names_nodes)
{
    const ReadingTracker *readings = analysis_readings(writer->analysis);
    Holders holders = { 0 };
    for (guint i = 0; i < readings_count(readings); i++)
        enter(&holders, writer->analysis, readings_at(readings, i));
    g_auto(Ranking) ranked = holders.at_end;
    for (guint i = 0; i < ranking_count(&ranked); i++)
        score(writer, ranking_at(&ranked, i), ranking_at(&holders.peaks, i));
    ranking_clear(&holders.peaks);
    ranking_close(&ranked, writer_most(writer, MOST_RANKED));
    if (ranking_count(&ranked) == 0)
        return;
    outline_add(writer->outline, DEPTH_ITEM, "memory", ranking_at(&ranked, 0)->frame,
                "Most memory, with the binaries that a process refers to")
        ->filter = ranking_filter(&ranked, writer, "\"usage\", \"table\"");
    for (guint i = 0; i < ranking_count(&ranked); i++)
        write_holder(writer, ranking_at(&ranked, i), names_nodes);
}
