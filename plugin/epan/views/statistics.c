/* Statistics > Erlang: events, processes, functions and record definitions.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/erlterm.h"
#include "epan/views.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "report/summary.h"
#include "syntax/escape.h"

#define TITLE_SIZE 300

/* A tree's counters are ints, so times are added up here in nanoseconds, by tree and row. */
static GHashTable *sums_of_tree;

static void start_sums(stats_tree *tree)
{
    if (!sums_of_tree)
        sums_of_tree = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_hash_table_insert(sums_of_tree, tree,
                        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL));
}

static void end_sums(stats_tree *tree)
{
    if (sums_of_tree)
        g_hash_table_remove(sums_of_tree, tree);
}

typedef enum {
    SUM_TOTAL,
    SUM_OWN,
    SUM_COLLECTION,
    SUM_KINDS
} SumKind;

static void add_time(stats_tree *tree, int parent, SumKind kind, int64_t ns)
{
    static const char *const titles[][2] = {
        { "total time (µs)", "total time (s), too long for µs" },
        { "own time (µs)", "own time (s), too long for µs" },
        { "collection time (µs)", "collection time (s), too long for µs" },
    };
    typedef struct {
        gint64 key, ns;
    } Sum;
    GHashTable *sums = g_hash_table_lookup(sums_of_tree, tree);
    Sum fresh = { (gint64)parent * SUM_KINDS + kind, 0 }, *sum = g_hash_table_lookup(sums, &fresh);
    if (ns == NO_DURATION)
        return;
    if (!sum)
        g_hash_table_add(sums, sum = g_memdup2(&fresh, sizeof fresh));
    sum->ns += MIN(ns, INT64_MAX - sum->ns);
    set_stat_node(tree, titles[kind][0], parent, false, (int)MIN(sum->ns / 1000, INT_MAX));
    if (sum->ns / 1000 > INT_MAX)
        set_stat_node(tree, titles[kind][1], parent, false,
                      (int)MIN(sum->ns / NS_PER_SECOND, INT_MAX));
}

static const char *name_of(Text *text, EtfAtom name)
{
    etf_add_name(text, name);
    return text_string(text);
}

static void start_events(stats_tree *tree)
{
    stats_tree_create_node(tree, "Events by tag", 0, STAT_DT_INT, true);
    stats_tree_create_node(tree, "Messages by tag", 0, STAT_DT_INT, true);
}

static tap_packet_status count_event(stats_tree *tree, packet_info *pinfo _U_,
                                     epan_dissect_t *edt _U_, const void *tapped,
                                     tap_flags_t flags _U_)
{
    const EventFrame *frame = tapped;
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->findings;
    TEXT_ON_STACK(tag, TITLE_SIZE);
    TEXT_ON_STACK(message_tag, TITLE_SIZE);
    EtfAtom leading;
    tick_stat_node(tree,
                   event->tag.bytes        ? name_of(&tag, event->tag)
                   : frame->record.damaged ? "(damage)"
                                           : "(other)",
                   tick_stat_node(tree, "Events by tag", 0, true), false);
    bool counted_already =
        trace_is_send(event->kind) ? found->received_in && !frame->complete : found->sent_in;
    if (trace_is_message(event->kind) && !counted_already && !found->timeout)
        tick_stat_node(tree,
                       etf_leading_atom(event->roles[ROLE_MESSAGE], &leading)
                           ? name_of(&message_tag, leading)
                       : found->is_reply ? "(reply)"
                                         : "(untagged)",
                       tick_stat_node(tree, "Messages by tag", 0, true), false);
    return TAP_PACKET_REDRAW;
}

static void add_fact(stats_tree *tree, int process, const char *what, const char *value)
{
    TEXT_ON_STACK(title, TITLE_SIZE);
    if (!value)
        return;
    text_add(&title, what);
    text_add(&title, value);
    set_stat_node(tree, text_string(&title), process, false, 1);
}

static tap_packet_status count_process(stats_tree *tree, packet_info *pinfo _U_,
                                       epan_dissect_t *edt _U_, const void *tapped,
                                       tap_flags_t flags _U_)
{
    const EventFrame *frame = tapped;
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->findings;
    TEXT_ON_STACK(title, TITLE_SIZE);
    if (!event->roles[ROLE_WHO].start)
        return TAP_PACKET_DONT_REDRAW;
    trace_add_party(&title, event->roles[ROLE_WHO]);
    int process = tick_stat_node(tree, text_string(&title),
                                 tick_stat_node(tree, "Events by process", 0, true), true);
    add_fact(tree, process, "name: ", found->who.name);
    add_fact(tree, process, "initial call: ", found->initial_call);
    if (trace_is_message(event->kind) && !found->timeout)
        tick_stat_node(tree, event->kind == EVENT_RECEIVE ? "messages in" : "messages out", process,
                       false);
    if (event->kind == EVENT_GC_END)
        add_time(tree, process, SUM_COLLECTION, found->duration);
    if (event->kind == EVENT_EXIT || event->kind == EVENT_CLOSED) {
        TEXT_ON_STACK(reason, TITLE_SIZE / 3);
        EtfStyle style = erlterm_style(trace_event_node(event));
        trace_add_reason(&reason, event->roles[ROLE_REASON], &style);
        add_fact(tree, process, "exit: ", text_string(&reason));
    }
    return TAP_PACKET_REDRAW;
}

/* Wireshark would cut a top row's title at its "/", so functions stand below this one. */
#define CALLS_ROW "Calls, with durations in µs"

static void add_ended_call(stats_tree *tree, const CallFindings *call)
{
    int calls = increase_stat_node(tree, CALLS_ROW, 0, true, 0),
        function = increase_stat_node(tree, call->function, calls, true, 0);
    if (call->duration != NO_DURATION)
        avg_stat_node_add_value_notick(tree, call->function, calls, true,
                                       (int)MIN(call->duration / 1000, INT_MAX));
    if (!call->recursive)
        add_time(tree, function, SUM_TOTAL, call->duration);
    add_time(tree, function, SUM_OWN, call->own_time);
    if (call->raised)
        tick_stat_node(tree, "exceptions", function, false);
}

/* With the whole file known, a call's frame brings all of its figures, and a filter need match only
 * that. */
static tap_packet_status count_function(stats_tree *tree, packet_info *pinfo,
                                        epan_dissect_t *edt _U_, const void *tapped,
                                        tap_flags_t flags _U_)
{
    const EventFrame *frame = tapped;
    TEXT_ON_STACK(function, KEPT_TEXT_SIZE);
    TraceMfa mfa;
    if (frame->record.event.kind == EVENT_CALL &&
        trace_mfa_parse(&mfa, frame->record.event.roles[ROLE_MFA])) {
        trace_add_mfa(&function, &mfa);
        tick_stat_node(tree, text_string(&function), tick_stat_node(tree, CALLS_ROW, 0, true),
                       true);
    }
    uint32_t id = frame->complete ? frame->findings.started_call : frame->findings.ended_call;
    while (id) {
        CallFindings call = analysis_call(frame->analysis, id);
        if (!frame->complete && call.return_frame != pinfo->num)
            break;
        add_ended_call(tree, &call);
        id = frame->complete ? 0 : call.parent;
    }
    return TAP_PACKET_REDRAW;
}

/* This one is about the source folder, not the frames. */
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
    compat_register_stats_tree(EVENT_TAP, "erltrace_events", "Events", count_event, start_events,
                               NULL);
    compat_register_stats_tree(EVENT_TAP, "erltrace_processes", "Processes", count_process,
                               start_sums, end_sums);
    compat_register_stats_tree(EVENT_TAP, "erltrace_functions", "Functions", count_function,
                               start_sums, end_sums);
    compat_register_stats_tree(EVENT_TAP, "erltrace_records", "Record Definitions", list_records,
                               NULL, NULL);
}
