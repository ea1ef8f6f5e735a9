/* erltrace info: prints the totals of a trace, as text or as JSON.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include "input/merge.h"
#include "report/offsets.h"
#include "report/statistics/totals.h"

static void print_seconds(Command *command, const char *before, int64_t ns)
{
    command_print(command, "%s%" G_GINT64_FORMAT ".%09" G_GINT64_FORMAT, before, ns / NS_PER_SECOND,
                  ns % NS_PER_SECOND);
}

static void print_moment(Command *command, const char *before, TraceClock clock, int64_t ns)
{
    g_autoptr(GDateTime) date =
        clock == CLOCK_WALL ? g_date_time_new_from_unix_utc(ns / NS_PER_SECOND) : NULL;
    g_autofree char *text = date ? g_date_time_format(date, "%FT%T") : NULL;
    if (text)
        command_print(command, "%s%s.%06dZ", before, text, (int)(ns % NS_PER_SECOND / 1000));
    else
        print_seconds(command, before, ns);
}

static void print_counts(Command *command, const char *title, GTree *counts)
{
    command_print(command, "%s:\n", title);
    for (GTreeNode *at = g_tree_node_first(counts); at; at = g_tree_node_next(at))
        command_print(command, "  %-30s %" G_GUINT64_FORMAT "\n", (const char *)g_tree_node_key(at),
                      *(uint64_t *)g_tree_node_value(at));
}

static void print_offsets(Command *command, const Clocks *clocks)
{
    if (clocks->count > 0)
        command_print(command, "Offsets:\n");
    for (uint32_t i = 0; i < clocks->count; i++) {
        TEXT_ON_STACK(text, OFFSET_TEXT_SIZE);
        report_add_offset(&text, &clocks->offsets[i]);
        command_print(command, "  %s%s\n", text_string(&text),
                      offset_is_skew(&clocks->offsets[i]) ? "; merge --align corrects that" : "");
    }
}

static void print_text(Command *command, const Totals *totals, const Clocks *clocks)
{
    command_print(command, "Files: %u\nRecords: %" G_GUINT64_FORMAT "\n", command->run->files->len,
                  totals->records);
    command_print(command, "Events: %" G_GUINT64_FORMAT "\nEvidence: %" G_GUINT64_FORMAT "\n",
                  totals->counted[COUNTS_AS_EVENT], totals->counted[COUNTS_AS_EVIDENCE]);
    print_counts(command, "Nodes", totals->nodes);
    command_print(command, "Clocks:\n");
    for (TraceClock clock = 0; clock < CLOCK_COUNT; clock++) {
        const ClockSpan *span = &totals->clocks[clock];
        if (span->records == 0)
            continue;
        command_print(command, "  %-30s %" G_GUINT64_FORMAT, trace_clock_name(clock),
                      span->records);
        if (clock != CLOCK_NONE) {
            print_moment(command, ", from ", clock, span->first);
            print_moment(command, " to ", clock, span->last);
            print_seconds(command, ", spanning ", span->last - span->first);
        }
        command_print(command, clock != CLOCK_NONE ? " s\n" : "\n");
    }
    print_offsets(command, clocks);
    print_counts(command, "Kinds", totals->tags);
    command_print(command,
                  "Lost: %" G_GUINT64_FORMAT " events in %" G_GUINT64_FORMAT
                  " drop records\nDamage: %" G_GUINT64_FORMAT "\n",
                  totals->dropped, totals->drops, totals->faults);
    for (const Fault *fault = totals->listed; fault < totals->listed + totals->listed_count;
         fault++)
        command_print(command, "  %s: offset %" G_GUINT64_FORMAT ": %s\n", fault->path,
                      fault->offset, fault->cause);
}

static void print_json_counts(Command *command, const char *key, GTree *counts)
{
    command_print(command, ",\"%s\":{", key);
    for (GTreeNode *at = g_tree_node_first(counts); at; at = g_tree_node_next(at)) {
        command_print_json(command, g_tree_node_key(at));
        command_print(command, ":%" G_GUINT64_FORMAT "%s", *(uint64_t *)g_tree_node_value(at),
                      g_tree_node_next(at) ? "," : "");
    }
    command_print(command, "}");
}

static void print_json_bound(Command *command, const char *key, int64_t ns)
{
    command_print(command, ",\"%s\":", key);
    if (ABS(ns) == UNBOUNDED)
        command_print(command, "null");
    else
        print_seconds(command, ns < 0 ? "-" : "", ABS(ns));
}

static void print_json_offsets(Command *command, const Clocks *clocks)
{
    command_print(command, ",\"offsets\":[");
    for (uint32_t i = 0; i < clocks->count; i++) {
        const ClockOffset *offset = &clocks->offsets[i];
        command_print(command, "%s{\"node\":", i > 0 ? "," : "");
        command_print_json(command, offset->other.node);
        command_print(command, ",\"ahead_of\":");
        command_print_json(command, offset->base.node);
        print_json_bound(command, "least", offset_least(offset));
        print_json_bound(command, "most", offset_most(offset));
        command_print(command, ",\"skew\":%s}", offset_is_skew(offset) ? "true" : "false");
    }
    command_print(command, "]");
}

static void print_json(Command *command, const Totals *totals, const Clocks *clocks)
{
    const char *comma = "";
    command_print(command, "{\"files\":%u,\"records\":%" G_GUINT64_FORMAT, command->run->files->len,
                  totals->records);
    command_print(command,
                  ",\"event_count\":%" G_GUINT64_FORMAT ",\"evidence_count\":%" G_GUINT64_FORMAT,
                  totals->counted[COUNTS_AS_EVENT], totals->counted[COUNTS_AS_EVIDENCE]);
    print_json_counts(command, "nodes", totals->nodes);
    print_json_counts(command, "events", totals->tags);
    command_print(command, ",\"clocks\":{");
    for (TraceClock clock = 0; clock < CLOCK_COUNT; clock++) {
        const ClockSpan *span = &totals->clocks[clock];
        if (span->records == 0)
            continue;
        command_print(command, "%s\"%s\":{\"records\":%" G_GUINT64_FORMAT, comma,
                      trace_clock_name(clock), span->records);
        if (clock != CLOCK_NONE) {
            print_seconds(command, ",\"first\":", span->first);
            print_seconds(command, ",\"last\":", span->last);
            print_seconds(command, ",\"span\":", span->last - span->first);
        }
        command_print(command, "}");
        comma = ",";
    }
    command_print(command,
                  "},\"drops\":%" G_GUINT64_FORMAT ",\"dropped\":%" G_GUINT64_FORMAT
                  ",\"damaged\":%" G_GUINT64_FORMAT ",\"damage\":[",
                  totals->drops, totals->dropped, totals->faults);
    for (const Fault *fault = totals->listed; fault < totals->listed + totals->listed_count;
         fault++) {
        command_print(command, "%s{\"file\":", fault > totals->listed ? "," : "");
        command_print_json(command, fault->path);
        command_print(command, ",\"offset\":%" G_GUINT64_FORMAT ",\"cause\":", fault->offset);
        command_print_json(command, fault->cause);
        command_print(command, "}");
    }
    command_print(command, "]");
    /* A trace of one node has no such member, as it has no such section in the text. */
    if (g_tree_nnodes(totals->nodes) > 1)
        print_json_offsets(command, clocks);
    command_print(command, "}\n");
}

static bool has_pipe(const TraceRun *run)
{
    for (guint i = 0; i < run->files->len; i++) {
        if (((const TraceFile *)run->files->pdata[i])->is_pipe)
            return true;
    }
    return false;
}

/* Shows the sample the frames that went by before a second node turned up. */
static void sample_start(Command *command, ClockSample *sample, uint64_t frames)
{
    g_autoptr(TraceSource) source = trace_merge(trace_run_sources(command->run), false);
    for (TraceFrame frame; frames > 0 && source->next(source, &frame, &command->error); frames--) {
        TraceRecord record;
        g_autofree char *fault = trace_frame_decode(&record, &frame);
        if (!fault)
            clock_sample_add(sample, &record.event);
        trace_record_clear(&record);
    }
}

/* Messages are looked at only once there are two nodes, so that a trace of one pays nothing. */
static void read_input(Command *command, Totals *totals, ClockSample *sample, bool is_sampling)
{
    uint64_t missed = 0;
    for (TraceFrame frame; command_next(command, &frame);) {
        totals_add(totals, &frame, is_sampling ? sample : NULL);
        missed += !is_sampling;
        is_sampling = is_sampling || g_tree_nnodes(totals->nodes) > 1;
    }
    if (is_sampling && missed > 0 && !command->error && !has_pipe(command->run))
        sample_start(command, sample, missed);
}

int run_info(Command *command)
{
    gboolean json = false;
    const GOptionEntry options[] = { { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Write JSON", NULL },
                                     { 0 } };
    if (!command_parse(command, options))
        return STATUS_TROUBLE;
    bool has_several_nodes = trace_has_several_nodes(command->sources);
    if (!command_start(command, ORDER_ANY, TO_COUNT))
        return STATUS_TROUBLE;
    g_autoptr(ClockSample) sample = clock_sample_new();
    Totals totals;
    totals_init(&totals);
    read_input(command, &totals, sample, has_several_nodes);
    if (!command->error)
        (json ? print_json : print_text)(command, &totals, clock_sample_conclude(sample));
    totals_clear(&totals);
    return STATUS_OK;
}
