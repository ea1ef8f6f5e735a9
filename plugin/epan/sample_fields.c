/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/sample_fields.h"

#include "epan/event_fields.h"
#include "event/gauges.h"
#include "event/spelling.h"

#define AMOUNT_SIZE 40
#define MOST_FRAMES 64

static struct {
    int gauges[GAUGE_COUNT];
    int table_name, sample_time, found_in;
} hf;

/* Wireshark keeps pointers to a field's texts, so they live as long as it does. */
static hf_register_info field_of(Gauge gauge)
{
    static const char *const tags[EVENT_KIND_COUNT] = {
        [EVENT_VITALS] = "vitals", [EVENT_USAGE] = "usage", [EVENT_TABLE] = "table"
    };
    const GaugeInfo *info = &trace_gauges[gauge];
    char *name = wmem_strdup(wmem_epan_scope(), info->noun);
    char *filter =
        wmem_strdup_printf(wmem_epan_scope(), "erltrace.%s.%s", tags[info->kind], info->key);
    name[0] = g_ascii_toupper(name[0]);
    return (hf_register_info)NUMBER_FIELD(hf.gauges[gauge], filter, name, FT_UINT64, info->meaning);
}

void sample_fields_register(int protocol)
{
    static hf_register_info gauges[GAUGE_COUNT];
    /* clang-format off */
    static hf_register_info others[] = {
        STRING_FIELD(hf.table_name, "erltrace.table.name", "Table", "The name of the ETS table that a sample is about"),
        STRING_FIELD(hf.found_in, "erltrace.found_in", "Found in", "Each function on the stack with which the recorder found a process, innermost first, at most 64"),
        TIME_FIELD(hf.sample_time, "erltrace.sample_time", "Sampled time", "How long a process was found busy, has stood still or has held a lock, or its longest stall"),
    };
    /* clang-format on */
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        gauges[gauge] = field_of(gauge);
    proto_register_field_array(protocol, gauges, GAUGE_COUNT);
    proto_register_field_array(protocol, others, G_N_ELEMENTS(others));
}

/* The bytes of the atom or number under a key. */
static EtfTerm span_of(EtfTerm facts, const char *key)
{
    EtfToken token;
    return etf_peek(etf_lookup(facts, key), &token) ? (EtfTerm){ token.start, token.end }
                                                    : (EtfTerm){ 0 };
}

static void add_gauge(const EventFrame *frame, proto_tree *tree, Gauge gauge)
{
    const TraceEvent *event = &frame->report.record.event;
    const GaugeInfo *info = &trace_gauges[gauge];
    int64_t value = is_wanted(tree, hf.gauges[gauge]) ? trace_gauge_of(event, gauge) : -1;
    if (value < 0)
        return;
    EtfTerm span = span_of(event->elements[ELEMENT_DETAILS], info->key);
    proto_item *item = proto_tree_add_uint64(tree, hf.gauges[gauge], frame->source.tvb,
                                             term_offset(&frame->source, span.start),
                                             (int)etf_size(span), (uint64_t)value);
    TEXT_ON_STACK(amount, AMOUNT_SIZE);
    trace_add_amount(&amount, info->unit, value);
    if (info->unit == UNIT_PERCENT)
        proto_item_append_text(item, "%%");
    else if (info->unit == UNIT_BYTES)
        proto_item_append_text(item, " (%s)", text_string(&amount));
}

static void add_stack(const EventFrame *frame, proto_tree *tree, EtfTerm stack)
{
    TraceCallers callers = { .frames = etf_elements(stack) };
    const TermOut out = { tree, &frame->source };
    TracePlace place;
    for (int shown = 0; shown < MOST_FRAMES && trace_next_caller(&callers, &place); shown++)
        event_fields_add_place(&out, hf.found_in, stack, &place);
}

static void add_sample(const EventFrame *frame, proto_tree *tree)
{
    const TraceEvent *event = &frame->report.record.event;
    EtfTerm facts = event->elements[ELEMENT_DETAILS];
    EtfTerm name = span_of(facts, "name");
    if (event->kind == EVENT_TABLE && etf_is(name, ETF_ATOM))
        add_spelled(&(TermOut){ tree, &frame->source }, hf.table_name, name, trace_add_party);
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        add_gauge(frame, tree, gauge);
    if (etf_lookup(facts, "time").start)
        add_generated_time(&(FieldOut){ tree, frame->tvb }, hf.sample_time,
                           trace_sample_time(facts));
}

void sample_fields_add(const EventFrame *frame, proto_tree *tree)
{
    const TraceEvent *event = &frame->report.record.event;
    EtfTerm facts = event->elements[ELEMENT_DETAILS];
    if (trace_is_sample(event->kind))
        add_sample(frame, tree);
    if (facts.start && is_wanted(tree, hf.found_in))
        add_stack(frame, tree, etf_lookup(facts, "stack"));
}
