/* erltrace roles: prints the statistics by role, sorted and with rounded times, so that diff shows
 * what changed between two runs.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "report/statistics/by_role.h"

/* As many as the views have by default. */
#define MOST_ROWS 5000
#define TITLE_WIDTH 60

typedef struct {
    Tally *tally;
    EtfStyle style;
} Count;

static void count_frame(void *data, const ReportFrame *frame, const TraceFrame *raw G_GNUC_UNUSED)
{
    Count *count = data;
    statistics_count_roles(count->tally, frame, &count->style);
    statistics_count_responses(count->tally, frame, &count->style);
}

/* No two runs take the same time, so only a mean's order of magnitude is worth comparing. */
static void print_mean(Command *command, const TallyRow *row, bool is_exact)
{
    int64_t mean = row->ns / (int64_t)row->times, bound = 1000000;
    while (bound <= mean && bound <= INT64_MAX / 10)
        bound *= 10;
    TEXT_ON_STACK(text, 40);
    text_add_duration(&text, is_exact ? mean : bound);
    command_print(command, "  mean %s%s", is_exact ? "" : "under ", text_string(&text));
}

static void print_row(Command *command, const TallyRow *row, bool is_exact)
{
    int indent = 0;
    for (const TallyRow *above = row->parent; above; above = above->parent)
        indent += 2;
    int padding = MAX(TITLE_WIDTH - indent - (int)g_utf8_strlen(row->title, -1), 0);
    command_print(command, "%*s%s%*s %8" G_GUINT64_FORMAT, indent, "", row->title, padding, "",
                  row->count);
    if (row->times > 0)
        print_mean(command, row, is_exact);
    command_print(command, "\n");
}

int run_roles(Command *command)
{
    gboolean is_exact = false;
    g_autofree char *syntax = NULL;
    const GOptionEntry options[] = {
        { "exact", 0, 0, G_OPTION_ARG_NONE, &is_exact,
          "Give mean times as they are, not rounded up", NULL },
        STUDY_SYNTAX_OPTION(&syntax),
        { 0 },
    };
    g_autoptr(Analysis) analysis = analysis_new();
    if (!command_parse(command, options) || !study_analyse(command, TO_ANALYSE, analysis))
        return STATUS_TROUBLE;
    g_autoptr(Tally) tally = tally_new(MOST_ROWS, NULL, NULL);
    Count count = { tally, { .syntax = study_syntax(command, analysis, syntax) } };
    if (command->error ||
        !study_visit(command, analysis, (StudyVisitor){ NULL, count_frame, &count }))
        return STATUS_TROUBLE;
    g_autoptr(GPtrArray) rows = tally_sorted_rows(tally);
    for (guint i = 0; i < rows->len; i++)
        print_row(command, rows->pdata[i], is_exact);
    return STATUS_OK;
}
