/* Tells where the CPU and the memory go. This file has the line about each node, and the folder of
 * its name has the lists that follow.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/sections.h"
#include "report/explain/usage/lists.h"

/* The dirty schedulers are told of from this percentage on. */
#define NOTABLE_DIRTY_USE 5

/* The peak of a scheduler use is told if it is so many points above the mean. */
#define NOTABLE_PEAK_USE 25

/* A reading stands for the time since the round before, and rounds are not evenly spaced. -1 if
 * there is none. */
static int64_t mean_percentage(const Subject *node, Gauge gauge)
{
    const GArray *series = node->series[gauge];
    double sum = 0, time = 0;
    int64_t before = first_round(node).ns;
    for (guint i = 0; series && i < series->len; i++) {
        const Reading *reading = &g_array_index(series, Reading, i);
        double stretch = (double)MAX(reading->ns - before, 1);
        sum += stretch * (double)reading->value;
        time += stretch;
        before = reading->ns;
    }
    return series ? (int64_t)(sum / time + 0.5) : -1;
}

/* Adds nothing for an amount that is not known. */
static void add_figure(Text *text, const char *before, GaugeUnit unit, int64_t amount)
{
    if (amount < 0)
        return;
    text_add(text, before);
    trace_add_amount(text, unit, amount);
}

static void add_use(Text *text, const char *before, const Subject *node, Gauge gauge)
{
    int64_t mean = mean_percentage(node, gauge), peak = peak_reading(node, gauge).value;
    if (mean < 0)
        return;
    add_figure(text, before, UNIT_PERCENT, mean);
    if (peak >= mean + NOTABLE_PEAK_USE)
        add_figure(text, " and up to ", UNIT_PERCENT, peak);
    text_add(text, ", ");
}

static void add_memory(Text *text, const Writer *writer, const Subject *node)
{
    static const struct {
        Gauge gauge;
        const char *before;
    } parts[] = { { GAUGE_NODE_MEMORY, "; memory " },
                  { GAUGE_PROCESS_MEMORY, ": processes " },
                  { GAUGE_BINARY_MEMORY, ", binaries " },
                  { GAUGE_ETS_MEMORY, ", tables " },
                  { GAUGE_CODE_MEMORY, ", code " } };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        add_figure(text, parts[i].before, UNIT_BYTES, latest_reading(node, parts[i].gauge).value);
    text_add(text, " (#");
    text_add_uint(text, writer_frame(writer, node->latest));
    text_add_char(text, ')');

    Reading peak = peak_reading(node, GAUGE_NODE_MEMORY);
    if (has_passed(peak.value, latest_reading(node, GAUGE_NODE_MEMORY).value)) {
        add_figure(text, ", after a peak of ", UNIT_BYTES, peak.value);
        text_add(text, " in #");
        text_add_uint(text, writer_frame(writer, peak.event));
    }
}

static void write_node(const Writer *writer, const Subject *node)
{
    TEXT_ON_STACK(words, TITLE_SIZE);
    Text name = text_part(&words, TITLE_SIZE / 4);
    text_add(&name, node->node);
    text_join(&words, &name);
    text_add(&words, ": ");
    add_use(&words, "schedulers ", node, GAUGE_SCHEDULER_USE);
    if (mean_percentage(node, GAUGE_DIRTY_USE) >= NOTABLE_DIRTY_USE)
        add_use(&words, "dirty ones ", node, GAUGE_DIRTY_USE);
    int64_t run_queue = peak_reading(node, GAUGE_RUN_QUEUE).value;
    add_figure(&words, run_queue > 0 ? "run queue up to " : "run queue ", UNIT_COUNT, run_queue);
    add_memory(&words, writer, node);

    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "node",
                                  writer_frame(writer, node->latest), "%s", text_string(&words));
    const Figure figures[] = {
        { "scheduler_use", .value = mean_percentage(node, GAUGE_SCHEDULER_USE) },
        { "run_queue", .value = run_queue },
        { "memory", .value = latest_reading(node, GAUGE_NODE_MEMORY).value },
        { "process_memory", .value = latest_reading(node, GAUGE_PROCESS_MEMORY).value },
        { "binary_memory", .value = latest_reading(node, GAUGE_BINARY_MEMORY).value },
        { "ets_memory", .value = latest_reading(node, GAUGE_ETS_MEMORY).value },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        if (figures[i].value >= 0)
            outline_add_count(row, figures[i].name, figures[i].value);
    }
}

/* The busiest come first. Returns how many nodes have samples. */
static guint write_nodes(const Writer *writer)
{
    const ReadingTracker *readings = analysis_readings(writer->analysis);
    g_auto(Ranking) nodes = { 0 };
    for (guint i = 0; i < readings_count(readings); i++) {
        const Subject *subject = readings_at(readings, i);
        if (subject->process)
            continue;
        Entrant *node = ranking_enter(&nodes, key_of_pair(i, 0));
        node->frame = writer_frame(writer, subject->latest);
        node->extra = i;
        node->score = (double)MAX(mean_percentage(subject, GAUGE_SCHEDULER_USE), 0) + 1;
    }
    guint count = ranking_count(&nodes);
    ranking_close(&nodes, writer_most(writer, MOST_RANKED));
    for (guint i = 0; i < ranking_count(&nodes); i++)
        write_node(writer, readings_at(readings, (guint)ranking_at(&nodes, i)->extra));
    guint others = count - ranking_count(&nodes);
    if (others > 0)
        outline_add_count(outline_add(writer->outline, DEPTH_ITEM, "more", NO_FRAME,
                                      "Further nodes, which --all lists: %u", others),
                          "count", others);
    return count;
}

void write_usage(const Writer *writer, const Survey *survey)
{
    GArray *outline = writer->outline;
    guint section = outline->len;
    outline_add(outline, DEPTH_SECTION, "usage", NO_FRAME, "CPU and memory");
    bool names_nodes = write_nodes(writer) > 1;
    write_most_reductions(writer, names_nodes);
    write_most_own_time(writer, survey);
    write_most_memory(writer, names_nodes);
    write_stalls(writer, names_nodes);
    outline_hide_if_told(outline, section);
}
