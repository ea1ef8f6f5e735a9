/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/writer.h"
#include "report/line.h"

#define QUOTE_SIZE 150

struct Explanation {
    Writer writer;
    bool is_of_trace;
    Survey survey;
    Provenance provenance;
    GHashTable *quotes; /* by frame; NULL for a frame that has not been seen yet */
};

void writer_quote(const Writer *writer, uint32_t depth, const char *kind, const char *words,
                  FrameNumber frame, uint64_t count, bool is_guess)
{
    if (!frame)
        return;
    OutlineRow *row = count > 1 ? outline_add(writer->outline, depth, kind, frame,
                                              "%s ×%" G_GUINT64_FORMAT, words, count)
                                : outline_add(writer->outline, depth, kind, frame, "%s", words);
    row->is_guess = is_guess;
    outline_add_count(row, "count", (int64_t)count);
}

static void write_overview(const Writer *writer, const Survey *survey)
{
    uint32_t processes = 0;
    for (ProcessId id = 1; id <= analysis_process_count(writer->analysis); id++)
        processes += analysis_is_traced(writer->analysis, id);
    int64_t span = survey->timed_events > 0 ? survey->last_ns - survey->first_ns : NO_DURATION;
    TEXT_ON_STACK(over, 40);
    if (span != NO_DURATION) {
        text_add(&over, ", time: ");
        text_add_duration(&over, span);
    }
    OutlineRow *row = outline_add(writer->outline, DEPTH_SECTION, "trace", NO_FRAME,
                                  "Events: %" G_GUINT64_FORMAT
                                  ", processes: %u, requests: %" G_GUINT64_FORMAT "%s",
                                  survey->events, processes, survey->requests, text_string(&over));
    outline_add_count(row, "events", (int64_t)survey->events);
    outline_add_count(row, "processes", processes);
    outline_add_count(row, "requests", (int64_t)survey->requests);
    outline_add_time(row, "span", span);
}

static bool is_quoting(const OutlineRow *row)
{
    return row->frame && row->depth >= DEPTH_DETAIL && !row->quote;
}

Explanation *explanation_new(const Analysis *analysis, ExplainRequest request)
{
    Explanation *explanation = g_new(Explanation, 1);
    *explanation = (Explanation){
        .writer = { analysis, analysis_causes(analysis, true), request.style, request.is_unabridged,
                    outline_new() },
        .is_of_trace = !request.frame,
        .quotes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    const Writer *writer = &explanation->writer;
    if (request.frame) {
        write_lineage(writer, request.frame);
    } else {
        explanation->survey = survey_take(analysis);
        write_overview(writer, &explanation->survey);
        write_troubles(writer, &explanation->survey);
        write_delays(writer, &explanation->survey);
        write_backlogs(writer);
    }
    for (guint i = 0; i < writer->outline->len; i++) {
        const OutlineRow *row = &g_array_index(writer->outline, OutlineRow, i);
        if (is_quoting(row))
            g_hash_table_insert(explanation->quotes, GUINT_TO_POINTER(row->frame), NULL);
    }
    return explanation;
}

void explanation_free(Explanation *explanation)
{
    g_array_unref(explanation->writer.outline);
    survey_clear(&explanation->survey);
    g_free(explanation->provenance.last_notice);
    g_hash_table_unref(explanation->quotes);
    g_free(explanation);
}

bool explanation_wants(const Explanation *explanation, FrameNumber frame)
{
    return g_hash_table_contains(explanation->quotes, GUINT_TO_POINTER(frame)) ||
           (explanation->is_of_trace &&
            !analysis_is_about_process(explanation->writer.analysis, frame));
}

void explanation_see(Explanation *explanation, const ReportFrame *frame)
{
    if (!frame->found.who.process)
        provenance_see(&explanation->provenance, frame);
    if (!g_hash_table_contains(explanation->quotes, GUINT_TO_POINTER(frame->number)))
        return;
    EtfStyle style = explanation->writer.style;
    style.local_node = trace_event_node(&frame->record.event);
    TEXT_ON_STACK(quote, QUOTE_SIZE);
    report_add_plain_line(&quote, frame, &style);
    g_hash_table_insert(explanation->quotes, GUINT_TO_POINTER(frame->number),
                        g_strdup(text_string(&quote)));
}

const GArray *explanation_finish(Explanation *explanation)
{
    GArray *outline = explanation->writer.outline;
    if (explanation->is_of_trace)
        write_limits(&explanation->writer, &explanation->survey, &explanation->provenance);
    for (guint i = 0; i < outline->len; i++) {
        OutlineRow *row = &g_array_index(outline, OutlineRow, i);
        if (is_quoting(row))
            row->quote =
                g_strdup(g_hash_table_lookup(explanation->quotes, GUINT_TO_POINTER(row->frame)));
    }
    return outline;
}
