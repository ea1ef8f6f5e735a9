/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/sections.h"
#include "report/lines/line.h"

/* Not even a whole quote is longer. */
#define QUOTE_SIZE 16384

/* What a Quoter gets of that, unless the style is whole. */
#define SHORT_QUOTE_SIZE 600

struct Explanation {
    Writer writer;
    bool is_of_trace;
    Survey survey;
    Provenance provenance;
    GHashTable *quoting; /* by frame: a GSList of the indices of the rows that quote it */
};

static void list_quoting_rows(Explanation *explanation)
{
    const GArray *outline = explanation->writer.outline;
    for (guint i = 0; i < outline->len; i++) {
        const OutlineRow *row = &g_array_index(outline, OutlineRow, i);
        void *frame = GUINT_TO_POINTER(row->frame), *rows = NULL;
        if (!row->frame || row->depth < DEPTH_DETAIL || row->quote)
            continue;
        g_hash_table_steal_extended(explanation->quoting, frame, NULL, &rows);
        g_hash_table_insert(explanation->quoting, frame,
                            g_slist_prepend(rows, GUINT_TO_POINTER(i)));
    }
}

Explanation *explanation_new(const Analysis *analysis, ExplainRequest request)
{
    Explanation *explanation = g_new(Explanation, 1);
    *explanation = (Explanation){
        .writer = { analysis, analysis_causes(analysis, true), request.style, request.is_unabridged,
                    outline_new() },
        .is_of_trace = !request.frame,
        .quoting = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free),
    };
    const Writer *writer = &explanation->writer;
    if (request.frame) {
        write_lineage(writer, request.frame);
    } else {
        explanation->survey = survey_take(analysis, request.rules.test);
        write_opening(writer, &explanation->survey);
        bool has_problems = write_problems(writer, &explanation->survey, &request.rules);
        write_delays(writer, &explanation->survey);
        /* The rest is about whole nodes. */
        if (!request.rules.test) {
            write_backlogs(writer);
            write_stills(writer, &explanation->survey, has_problems);
            write_lesser_growth(writer);
            write_usage(writer, &explanation->survey);
        }
    }
    list_quoting_rows(explanation);
    return explanation;
}

void explanation_free(Explanation *explanation)
{
    g_array_unref(explanation->writer.outline);
    survey_clear(&explanation->survey);
    g_free(explanation->provenance.last_notice);
    g_hash_table_unref(explanation->quoting);
    g_free(explanation);
}

bool explanation_wants(const Explanation *explanation, FrameNumber frame)
{
    return g_hash_table_contains(explanation->quoting, GUINT_TO_POINTER(frame)) ||
           (explanation->is_of_trace &&
            !analysis_is_about_process(explanation->writer.analysis, frame));
}

static void quote(OutlineRow *row, const ReportFrame *frame, EtfStyle style)
{
    style.local_node = trace_event_node(&frame->record.event);
    TEXT_ON_STACK(room, QUOTE_SIZE);
    Text quote = text_part(&room, row->quoter && !style.is_whole ? SHORT_QUOTE_SIZE : QUOTE_SIZE);
    if (row->quoter)
        row->quoter(&quote, frame, &style, row->part);
    else if (trace_record_is_sound(&frame->record))
        report_add_plain_line(&quote, frame, &style);
    g_free(row->quote);
    row->quote = g_strdup(text_string(&quote));
}

void explanation_see(Explanation *explanation, const ReportFrame *frame)
{
    if (!explanation_wants(explanation, frame->number))
        return;
    g_auto(SharedFrame) shared = { 0 };
    frame = report_frame_for_sharing(frame, &shared);
    if (!frame->found.who.process)
        provenance_see(&explanation->provenance, frame);
    for (const GSList *rows =
             g_hash_table_lookup(explanation->quoting, GUINT_TO_POINTER(frame->number));
         rows; rows = rows->next)
        quote(&g_array_index(explanation->writer.outline, OutlineRow, GPOINTER_TO_UINT(rows->data)),
              frame, explanation->writer.style);
}

const GArray *explanation_finish(Explanation *explanation)
{
    GArray *outline = explanation->writer.outline;
    if (explanation->is_of_trace)
        write_limits(&explanation->writer, &explanation->survey, &explanation->provenance);
    outline_drop_unquoted(outline);
    return outline;
}
