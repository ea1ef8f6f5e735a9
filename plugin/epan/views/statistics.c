/* Statistics > Erlang. The figures are kept in a Tally, and each change is repeated in Wireshark's
 * tree, which adds rates and averages to them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/statistics/statistics.h"
#include "epan/erlterm.h"
#include "epan/row_limit.h"
#include "epan/views/view.h"
#include "report/statistics/by_role.h"

/* Wireshark gives each count as a share of the one above it, unless that is 0. A time is no share
 * of a number of calls or events, so the times stand below a row of this title, which counts
 * nothing. */
#define TIMES_ROW "times"

typedef struct {
    stats_tree *tree;
    Tally *tally;
    GArray *node_ids; /* the tree's id for each of the tally's rows */
} Mirror;

/* A stats_tree has no place for a listener's own data, and the GUI can have several open. */
static GHashTable *mirror_of_tree;

static int to_counter(int64_t number)
{
    return (int)MIN(number, INT_MAX);
}

/* The tree's counters are ints, which hold only 35 minutes as microseconds. */
static void show_sum(stats_tree *tree, int owner, const TallyRow *row)
{
    int parent = set_stat_node(tree, TIMES_ROW, owner, true, 0);
    char title[100];
    snprintf(title, sizeof title, "%s (µs)", row->title);
    set_stat_node(tree, title, parent, false, to_counter(row->ns / 1000));
    if (row->ns / 1000 > INT_MAX) {
        snprintf(title, sizeof title, "%s (s), too long for µs", row->title);
        set_stat_node(tree, title, parent, false, to_counter(row->ns / NS_PER_SECOND));
    }
}

/* Returns the id that rows below it need. Other rows appear with their first figure. */
static int add_node(stats_tree *tree, int parent, const TallyRow *row)
{
    if (row->kind == ROW_FACT)
        set_stat_node(tree, row->title, parent, false, 1);
    return row->kind <= ROW_LEVEL
               ? stats_tree_create_node(tree, row->title, parent, STAT_DT_INT, true)
               : -1;
}

static int parent_id(const Mirror *mirror, const TallyRow *row)
{
    return row->parent ? g_array_index(mirror->node_ids, int, row->parent->index) : 0;
}

/* A level counts what is below it too, so that no row has a share of over 100%. */
static void tick(const Mirror *mirror, const TallyRow *row)
{
    do {
        tick_stat_node(mirror->tree, row->title, parent_id(mirror, row), row->kind <= ROW_LEVEL);
        row = row->parent;
    } while (row && row->kind == ROW_LEVEL);
}

static void repeat_change(void *data, const TallyRow *row, TallyChange change, int64_t ns)
{
    Mirror *mirror = data;
    int parent = parent_id(mirror, row);
    if (change == TALLY_ROW_ADDED) {
        int id = add_node(mirror->tree, parent, row);
        g_array_append_val(mirror->node_ids, id);
    } else if (change == TALLY_ROW_COUNTED) {
        tick(mirror, row);
    } else if (change == TALLY_ROW_RAISED) {
        set_stat_node(mirror->tree, row->title, parent, row->kind == ROW_GROUP,
                      to_counter((int64_t)row->count));
    } else if (row->kind == ROW_TIME) {
        show_sum(mirror->tree, parent, row);
    } else {
        avg_stat_node_add_value_notick(mirror->tree, row->title, parent, true,
                                       to_counter(ns / 1000));
    }
}

static void free_mirror(void *data)
{
    Mirror *mirror = data;
    tally_free(mirror->tally);
    g_array_unref(mirror->node_ids);
    g_free(mirror);
}

/* Wireshark calls this again when it has emptied the tree, for another filter or file. */
static void start(stats_tree *tree)
{
    if (!mirror_of_tree)
        mirror_of_tree = g_hash_table_new_full(NULL, NULL, NULL, free_mirror);
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){ tree, tally_new(row_limit(), repeat_change, mirror),
                        g_array_new(false, false, sizeof(int)) };
    g_hash_table_insert(mirror_of_tree, tree, mirror);
}

static void end(stats_tree *tree)
{
    if (mirror_of_tree)
        g_hash_table_remove(mirror_of_tree, tree);
}

static Tally *tally_of(stats_tree *tree)
{
    return ((Mirror *)g_hash_table_lookup(mirror_of_tree, tree))->tally;
}

static void start_events(stats_tree *tree)
{
    start(tree);
    statistics_begin_events(tally_of(tree));
}

static tap_packet_status count(Statistic *statistic, stats_tree *tree, const ReportFrame *frame)
{
    EtfStyle style = erlterm_style(trace_event_node(&frame->record.event));
    statistic(tally_of(tree), frame, &style);
    return TAP_PACKET_REDRAW;
}

#define DEFINE_LISTENER(name, statistic)                                                           \
    static tap_packet_status name(stats_tree *tree, packet_info *pinfo _U_,                        \
                                  epan_dissect_t *edt _U_, const void *frame,                      \
                                  tap_flags_t flags _U_)                                           \
    {                                                                                              \
        return count(statistic, tree, frame);                                                      \
    }
DEFINE_LISTENER(count_event, statistics_count_events)
DEFINE_LISTENER(count_process, statistics_count_processes)
DEFINE_LISTENER(count_function, statistics_count_functions)
DEFINE_LISTENER(count_role, statistics_count_roles)
DEFINE_LISTENER(count_response, statistics_count_responses)

/* This view is about the folder of record definitions, and so is filled in on the first frame. */
static tap_packet_status list_records(stats_tree *tree, packet_info *pinfo _U_,
                                      epan_dissect_t *edt _U_, const void *tapped _U_,
                                      tap_flags_t flags _U_)
{
    const EtfRecords *records = erlterm_style((EtfAtom){ 0 }).records;
    if (!records || stats_tree_parent_id_by_name(tree, "Skipped") != 0)
        return TAP_PACKET_DONT_REDRAW;
    const GPtrArray *skipped = etf_records_skipped(records);
    set_stat_node(tree, "Definitions in use", 0, true, (int)etf_records_count(records));
    int parent = set_stat_node(tree, "Skipped", 0, true, (int)skipped->len);
    for (guint i = 0; i < skipped->len; i++)
        set_stat_node(tree, skipped->pdata[i], parent, false, 1);
    return TAP_PACKET_REDRAW;
}

void statistics_register(void)
{
    /* clang-format off */
    static const CompatStatsTree trees[] = {
        { "erltrace_events", "Events", count_event, start_events, end, false },
        { "erltrace_processes", "Processes", count_process, start, end, false },
        { "erltrace_roles", "Roles", count_role, start, end, true },
        { "erltrace_responses", "Response Times by Role (µs)", count_response, start, end, true },
        { "erltrace_functions", "Functions", count_function, start, end, false },
        { "erltrace_records", "Record Definitions", list_records, NULL, NULL, false },
    };
    /* clang-format on */
    for (size_t i = 0; i < G_N_ELEMENTS(trees); i++)
        compat_register_stats_tree(EVENT_TAP, &trees[i]);
}
