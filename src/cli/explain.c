/* erltrace explain: says what went wrong in a trace and why, or what one frame came from and led
 * to.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "report/explain/explanation.h"

static void print_member(Command *command, const char *key, const char *text)
{
    if (!text)
        return;
    command_print(command, ",\"%s\":", key);
    command_print_json(command, text);
}

static void print_figures(Command *command, const OutlineRow *row)
{
    for (const Figure *figure = row->figures; figure < row->figures + MOST_FIGURES && figure->name;
         figure++) {
        command_print(command, ",\"%s\":%" G_GINT64_FORMAT, figure->name,
                      figure->is_time ? figure->value / NS_PER_SECOND : figure->value);
        if (figure->is_time)
            command_print(command, ".%09" G_GINT64_FORMAT, figure->value % NS_PER_SECOND);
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

/* A section with figures gives those as members of their own, and any other is a list of items. */
static void print_json(Command *command, const GArray *outline)
{
    const OutlineRow *row = &g_array_index(outline, OutlineRow, 0), *end = row + outline->len;
    command_print(command, "{\"version\":1");
    while (row < end) {
        const OutlineRow *section = row++;
        print_figures(command, section);
        if (section->figures[0].name)
            continue;
        command_print(command, ",\n\"%s\":[", section->kind);
        while (row < end && row->depth == DEPTH_ITEM) {
            command_print(command, "%s", row > section + 1 ? ",\n" : "\n");
            row = print_item(command, row, end);
        }
        command_print(command, "]");
    }
    command_print(command, "}\n");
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
    g_autofree char *frame = NULL, *syntax = NULL;
    const GOptionEntry options[] = {
        { "frame", 0, 0, G_OPTION_ARG_STRING, &frame,
          "Explain this frame: what led to it, and what it led to", "N" },
        { "all", 0, 0, G_OPTION_ARG_NONE, &is_unabridged,
          "Leave nothing out, however long that makes it", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Write JSON", NULL },
        { "syntax", 0, 0, G_OPTION_ARG_STRING, &syntax,
          "erlang or elixir; by default, the trace decides", "SYNTAX" },
        { 0 },
    };
    g_autoptr(Analysis) analysis = analysis_new();
    if (!command_parse(command, options) || !study_analyse(command, TO_ANALYSE, analysis))
        return STATUS_TROUBLE;
    ExplainRequest request = { study_frame(command, analysis, "frame", frame),
                               is_unabridged,
                               { .syntax = study_syntax(command, analysis, syntax) } };
    if (!study_has_events(command, analysis))
        return STATUS_TROUBLE;

    g_autoptr(Explanation) explanation = explanation_new(analysis, request);
    if (!study_visit(command, analysis, (StudyVisitor){ wants, see, explanation }))
        return STATUS_TROUBLE;
    const GArray *outline = explanation_finish(explanation);
    if (as_json) {
        print_json(command, outline);
    } else {
        g_autofree char *text = outline_text(outline);
        command_write(command, text, strlen(text));
    }
    return STATUS_OK;
}
