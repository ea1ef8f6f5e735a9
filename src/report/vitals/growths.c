/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/vitals/growths.h"

#include "report/filter.h"
#include "report/story/senders.h"

/* Two sizes that differ by less than one in so many may be spelled alike. */
#define VISIBLE_PARTS 100

static void add_owner(Text *text, const Analysis *analysis, const Growth *growth,
                      const EtfStyle *style)
{
    Party party = analysis_process(analysis, growth->process);
    if (growth->kind == GROWTH_OF_ROLE) {
        party.role = roles_kind(analysis_roles(analysis), growth->process);
        report_add_role(text, &party, style);
    } else if (growth->subject && growth->subject->table) {
        text_add(text, "the table ");
        text_add(text, growth->subject->table);
    } else if (growth->process || !growth->subject) {
        report_add_process(text, &party, party.node, style);
    } else {
        text_add(text, growth->subject->node);
    }
}

static double rate_of(const Growth *growth)
{
    const Rise *rise = &growth->rise;
    return (double)(rise->last.value - rise->first.value) * NS_PER_SECOND /
           (double)MAX(rise->last.ns - rise->first.ns, 1);
}

static void add_rate(Text *text, GaugeUnit unit, double rate)
{
    bool is_slow = rate < 10;
    trace_add_amount(text, unit, (int64_t)MIN(is_slow ? 60 * rate : rate, (double)(INT64_MAX / 2)));
    text_add(text, is_slow ? " a minute" : " a second");
}

static void add_rise(Text *text, const Growth *growth)
{
    const Rise *rise = &growth->rise;
    GaugeUnit unit = growth->subject ? trace_gauges[growth->gauge].unit : UNIT_COUNT;
    int64_t height = rise->last.value - rise->first.value;
    if (height <= 0 || (unit == UNIT_BYTES && height < rise->last.value / VISIBLE_PARTS)) {
        text_add(text, " stood at ");
        trace_add_amount(text, unit, rise->last.value);
        if (height > 0) {
            text_add(text, ", and grew by ");
            add_rate(text, unit, rate_of(growth));
        }
        return;
    }
    if (growth->kind == GROWTH_OF_ROLE) {
        text_add(text, " grew by ");
        text_add_int(text, height);
    } else {
        text_add(text, " grew from ");
        trace_add_amount(text, unit, rise->first.value);
        text_add(text, " to ");
        trace_add_amount(text, unit, rise->last.value);
    }
    text_add(text, growth->kind == GROWTH_OF_TICKS ? " a second in " : " in ");
    text_add_duration(text, rise->last.ns - rise->first.ns);
    if (growth->kind != GROWTH_OF_TICKS) {
        text_add(text, ", by ");
        add_rate(text, unit, rate_of(growth));
    }
}

void report_add_growth(Text *text, const Analysis *analysis, const Growth *growth,
                       const EtfStyle *style)
{
    static const char *const nouns[] = {
        [GROWTH_OF_ROLE] = "processes", [GROWTH_OF_TICKS] = "ticks of one timer"
    };
    text_add(text, "The ");
    text_add(text, growth->subject ? trace_gauges[growth->gauge].noun : nouns[growth->kind]);
    text_add(text, growth->kind == GROWTH_OF_TICKS ? " at " : growth->process ? " of " : " on ");
    add_owner(text, analysis, growth, style);
    add_rise(text, growth);
    if (growth->limit > 0) {
        text_add(text, ". The VM's limit is ");
        text_add_int(text, growth->limit);
    }
}

/* The caller frees it. */
static char *filter_of(const Analysis *analysis, const Growth *growth)
{
    Party party = analysis_process(analysis, growth->process);
    if (!party.process)
        return g_strdup("erltrace.tag == \"vitals\"");
    GString *filter = g_string_new("erltrace.process == ");
    filter_add_string(filter, party.text);
    return g_string_free(filter, false);
}

void write_growth(const Writer *writer, const Growth *growth)
{
    static const char *const labels[] = {
        [GROWTH_OF_GAUGE] = "at last",
        [GROWTH_OF_ROLE] = "the latest",
        [GROWTH_OF_TICKS] = "a tick",
    };
    const Rise *rise = &growth->rise;
    FrameNumber frame = writer_frame(writer, rise->last.event);
    TEXT_ON_STACK(title, TITLE_SIZE);
    report_add_growth(&title, writer->analysis, growth, &writer->style);
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_ITEM, "growth", frame, "%s", text_string(&title));
    row->filter = filter_of(writer->analysis, growth);
    outline_add_count(row, "from", rise->first.value);
    outline_add_count(row, "to", rise->last.value);
    outline_add_time(row, "span", rise->last.ns - rise->first.ns);
    writer_quote(writer, DEPTH_DETAIL, "latest", labels[growth->kind], frame, 1, false);
    if (growth->subject && (growth->gauge == GAUGE_MEMORY || growth->gauge == GAUGE_BINARIES))
        write_senders(writer, growth->process, ARRIVALS_ALL);
}
