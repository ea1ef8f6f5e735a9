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
    Ranking peaks;  /* these are of the one member that had the most, and in the same order */
} Holders;

static int64_t bytes_of(const Entrant *holder)
{
    return holder->amount + holder->extra;
}

/* The value of the last reading up to this event, or -1. The subject may be NULL. */
static int64_t value_as_of(const Subject *subject, Gauge gauge, EventId event)
{
    const GArray *series = subject ? subject->series[gauge] : NULL;
    guint low = 0, high = series ? series->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(series, Reading, middle).event <= event)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? g_array_index(series, Reading, low - 1).value : -1;
}

/* Each reference to a binary counts its bytes, but the node has them only once. */
static int64_t cap_binaries(int64_t bytes, const Subject *node, EventId event)
{
    int64_t of_node = value_as_of(node, GAUGE_BINARY_MEMORY, event);
    return CLAMP(bytes, 0, of_node >= 0 ? of_node : INT64_MAX);
}

static void enter(Holders *holders, const Writer *writer, const Subject *subject)
{
    const ReadingTracker *readings = analysis_readings(writer->analysis);
    const Subject *node = readings_of_node(readings, subject->system);
    const GArray *sizes = subject->series[subject->table ? GAUGE_TABLE_MEMORY : GAUGE_MEMORY];
    if (!sizes)
        return;
    uint64_t key = subject->table ? etf_mix((uintptr_t)subject->table, subject->system)
                                  : likeness_on_node(writer->analysis, subject->process);
    Entrant *peak = ranking_enter(&holders->peaks, key), last = { 0 };
    for (guint i = 0; i < sizes->len; i++) {
        const Reading *size = &g_array_index(sizes, Reading, i);
        int64_t binaries = value_as_of(subject, GAUGE_BINARIES, size->event);
        last =
            (Entrant){ writer_frame(writer, size->event), .amount = size->value,
                       .extra = cap_binaries(binaries, node, size->event), .name = subject->table };
        if (bytes_of(&last) > bytes_of(peak))
            *peak = last;
    }
    Entrant *holder = ranking_enter(&holders->at_end, key);
    /* A process with a very long mailbox is no longer weighed, and keeps its last weight. */
    if (!readings_is_current(readings, subject->system, subject->latest) ||
        analysis_has_exited(writer->analysis, subject->process))
        return;
    holder->name = subject->table;
    holder->members++;
    entrant_offer(holder, last.frame, bytes_of(&last));
    add_to_sum(&holder->amount, last.amount);
    add_to_sum(&holder->extra, last.extra);
    holder->extra = cap_binaries(holder->extra, node, NO_EVENT_HIGHEST);
}

static bool is_notable(const Writer *writer, const Entrant *holder)
{
    const Subject *node = readings_of_node(analysis_readings(writer->analysis),
                                           writer_find(writer, holder->frame).who.system);
    int64_t of_node = latest_reading(node, GAUGE_NODE_MEMORY).value;
    return bytes_of(holder) >= MAX(NOTABLE_BYTES, of_node / 100 * NOTABLE_PERCENT);
}

/* A peak that has passed takes the place of its entrant, and is known by having no members. */
static void score(const Writer *writer, Entrant *holder, const Entrant *peak)
{
    if (has_passed(bytes_of(peak), bytes_of(holder)) && is_notable(writer, peak))
        *holder = *peak;
    if (writer->is_unabridged || is_notable(writer, holder))
        holder->score = (double)bytes_of(holder);
}

static void write_holder(const Writer *writer, const Entrant *holder, bool names_nodes)
{
    TEXT_ON_STACK(words, WORDS_SIZE);
    trace_add_amount(&words, UNIT_BYTES, bytes_of(holder));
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
        enter(&holders, writer, readings_at(readings, i));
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
