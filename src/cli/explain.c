/* erltrace explain: says what went wrong in a trace and why, or what one frame came from and led
 * to.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/patterns.h"
#include "cli/study.h"

#include "report/explain/explanation.h"
#include "report/wording.h"

static void print_member(Command *command, const char *key, const char *text)
{
    if (!text)
        return;
    command_print(command, ",\"%s\":", key);
    command_print_json(command, text);
}

static void print_seconds(Command *command, const char *key, int64_t ns)
{
    command_print(command, ",\"%s\":%" G_GINT64_FORMAT ".%09" G_GINT64_FORMAT, key,
                  ns / NS_PER_SECOND, ns % NS_PER_SECOND);
}

static void print_figures(Command *command, const OutlineRow *row)
{
    for (const Figure *figure = row->figures; figure < row->figures + MOST_FIGURES && figure->name;
         figure++) {
        if (figure->is_time)
            print_seconds(command, figure->name, figure->value);
        else
            command_print(command, ",\"%s\":%" G_GINT64_FORMAT, figure->name, figure->value);
    }
}

/* Leaves the row's object open. */
static void print_row(Command *command, const OutlineRow *row)
{
    command_print(command, "{\"kind\":\"%s\",\"guess\":%s", row->kind,
                  row->is_guess ? "true" : "false");
    if (row->depth >= DEPTH_DETAIL)
        command_print(command, ",\"depth\":%u", row->depth - DEPTH_DETAIL);
    if (row->frame)
        command_print(command, ",\"frame\":%u", row->frame);
    print_member(command, "text", row->words);
    print_member(command, "line", row->quote);
    print_member(command, "filter", row->filter);
    print_figures(command, row);
}

/* Details are a flat list with depths, since a chain can be deeper than JSON parsers allow.
 * Returns the row after the item's last. */
static const OutlineRow *print_item(Command *command, const OutlineRow *item, const OutlineRow *end)
{
    const OutlineRow *row = item + 1;
    print_row(command, item);
    command_print(command, ",\"details\":[");
    for (; row < end && row->depth >= DEPTH_DETAIL; row++) {
        command_print(command, "%s", row > item + 1 ? ",\n" : "\n");
        print_row(command, row);
        command_print(command, "}");
    }
    command_print(command, "]}");
    return row;
}

static void print_coverage(Command *command, const Analysis *analysis)
{
    Coverage coverage = analysis_coverage(analysis);
    Shutdown shutdown = announcements_shutdown(analysis_announcements(analysis));
    char share[G_ASCII_DTOSTR_BUF_SIZE];
    command_print(command,
                  ",\n\"coverage\":{\"complete\":%s,\"events\":%" G_GUINT64_FORMAT
                  ",\"lost\":%" G_GUINT64_FORMAT ",\"lost_share\":%s,\"damaged\":%s",
                  coverage.is_whole ? "true" : "false", coverage.events, coverage.dropped,
                  g_ascii_formatd(share, sizeof share, "%.6g", coverage_lost_share(&coverage)),
                  coverage.has_damage ? "true" : "false");
    if (coverage.clock != CLOCK_NONE) {
        print_seconds(command, "first", coverage.first_ns);
        print_seconds(command, "last", coverage.last_ns);
        print_seconds(command, "span", coverage.last_ns - coverage.first_ns);
        print_seconds(command, "paused", coverage.paused_ns);
    }
    print_member(command, "ended", ending_name(coverage.ending));
    if (shutdown.ordered_in)
        command_print(command, ",\"shutdown_frame\":%u", shutdown.ordered_in);
    print_member(command, "shutdown_signal", shutdown.signal);
    command_print(command, "}");
}

/* The opening is the one section with figures, which become members of their own. Its rows say in
 * words what `coverage` says. Any other section is a list of items. */
static void print_json(Command *command, const Analysis *analysis, const GArray *outline)
{
    const OutlineRow *row = &g_array_index(outline, OutlineRow, 0), *end = row + outline->len;
    command_print(command, "{\"version\":1");
    while (row < end) {
        const OutlineRow *section = row++;
        print_figures(command, section);
        if (section->figures[0].name) {
            print_coverage(command, analysis);
            while (row < end && row->depth != DEPTH_SECTION)
                row++;
            continue;
        }
        command_print(command, ",\n\"%s\":[", section->kind);
        while (row < end && row->depth == DEPTH_ITEM) {
            command_print(command, "%s", row > section + 1 ? ",\n" : "\n");
            row = print_item(command, row, end);
        }
        command_print(command, "]");
    }
    command_print(command, "}\n");
}

static void print_line(void *command, OutlineLine line)
{
    command_print_line(command, line.tone, line.lead, line.prose);
}

static bool wants(void *explanation, FrameNumber frame)
{
    return explanation_wants(explanation, frame);
}

static void see(void *explanation, const ReportFrame *frame, const TraceFrame *raw G_GNUC_UNUSED)
{
    explanation_see(explanation, frame);
}

int run_explain(Command *command)
{
    gboolean as_json = false, is_unabridged = false;
    g_autofree char *frame = NULL, *syntax = NULL, *test = NULL, *folder = NULL;
    const GOptionEntry options[] = {
        { "frame", 0, 0, G_OPTION_ARG_STRING, &frame,
          "Explain this frame: what led to it, and what it led to", "N" },
        STUDY_TEST_OPTION(&test),
        { "all", 0, 0, G_OPTION_ARG_NONE, &is_unabridged,
          "Leave nothing out, and cut a term only at 16 KB", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Write JSON", NULL },
        STUDY_SYNTAX_OPTION(&syntax),
        PATTERNS_RECORDS_OPTION(&folder),
        { 0 },
    };
    g_autoptr(Analysis) analysis = analysis_new();
    if (!command_parse(command, options) || !study_analyse(command, TO_ANALYSE, analysis))
        return STATUS_TROUBLE;
    g_autoptr(EtfRecords) records = patterns_load_records(command, folder);
    ExplainRequest request = { study_frame(command, analysis, "frame", frame),
                               is_unabridged,
                               .style.syntax = study_syntax(command, analysis, syntax),
                               .style.records = records,
                               .style.is_whole = is_unabridged || as_json,
                               .rules.test = study_test(command, analysis, test) };
    if (frame && test)
        command_fail(command, "give --frame or --test, and not both");
    if (!study_has_events(command, analysis))
        return STATUS_TROUBLE;

    g_autoptr(Explanation) explanation = explanation_new(analysis, request);
    if (!study_visit(command, analysis, (StudyVisitor){ wants, see, explanation }))
        return STATUS_TROUBLE;
    const GArray *outline = explanation_finish(explanation);
    if (as_json)
        print_json(command, analysis, outline);
    else
        outline_write(outline, print_line, command);
    return STATUS_OK;
}
