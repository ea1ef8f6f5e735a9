/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/statistics/totals.h"

#include "etf/term.h"
#include "event/coverage/loss.h"
#include "syntax/escape.h"

static int compare_names(gconstpointer left, gconstpointer right, gpointer data G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

void totals_init(Totals *totals)
{
    *totals = (Totals){ .nodes = g_tree_new_full(compare_names, NULL, g_free, g_free),
                        .tags = g_tree_new_full(compare_names, NULL, g_free, g_free) };
}

void totals_clear(Totals *totals)
{
    g_tree_unref(totals->nodes);
    g_tree_unref(totals->tags);
    for (size_t i = 0; i < totals->listed_count; i++) {
        g_free(totals->listed[i].path);
        g_free(totals->listed[i].cause);
    }
}

static void count_name(GTree *counts, EtfAtom name)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, name);
    uint64_t *count = g_tree_lookup(counts, text_string(&text));
    if (!count)
        g_tree_insert(counts, g_strdup(text.data), count = g_new0(uint64_t, 1));
    ++*count;
}

static void count_event(Totals *totals, const TraceEvent *event)
{
    ClockSpan *span = &totals->clocks[event->time.clock];
    EtfAtom node = trace_event_node(event);
    span->first = span->records++ == 0 ? event->time.ns : MIN(span->first, event->time.ns);
    span->last = MAX(span->last, event->time.ns);
    totals->records++;
    totals->counted[trace_counts_as(event->kind)]++;
    totals->drops += event->kind == EVENT_DROP;
    totals->dropped += event->dropped;
    count_name(totals->tags, event->tag.bytes ? event->tag : (EtfAtom)ETF_ATOM_OF("(other)"));
    if (node.bytes)
        count_name(totals->nodes, node);
}

static void count_fault(Totals *totals, const TraceFrame *frame, const char *cause)
{
    totals->faults++;
    if (totals->listed_count < MOST_FAULTS_LISTED)
        totals->listed[totals->listed_count++] =
            (Fault){ g_strdup(frame->path), frame->offset, g_strdup(cause) };
}

void totals_add(Totals *totals, const TraceFrame *frame, ClockSample *sample)
{
    TraceRecord record;
    g_autofree char *cause = trace_frame_decode(&record, frame);
    if (cause)
        count_fault(totals, frame, cause);
    else
        count_event(totals, &record.event);
    if (!cause && sample)
        clock_sample_add(sample, &record.event);
    if (!cause && record.event.kind == EVENT_LOST)
        count_fault(totals, frame, trace_lost_text(&record.event));
    trace_record_clear(&record);
}
