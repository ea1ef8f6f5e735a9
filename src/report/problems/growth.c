/* All that grows in one process, table, role or node is one problem. What grows in a process that
 * holds others up is part of that problem.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems/kind.h"
#include "report/story/senders.h"
#include "report/vitals/growths.h"
#include "report/vitals/waits.h"

#define MOST_PARENTS 2

static const Growth *growth_in(const Analysis *analysis, FrameNumber frame)
{
    return growth_of_event(analysis_growth(analysis), analysis_event_of(analysis, frame));
}

static void add_growth(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    text_add(text, ": ");
    report_add_growth(text, frame->analysis, growth_in(frame->analysis, frame->number), style);
}

static const Symptom grows = { "Growth", "erltrace.growth", add_growth };

static Claim claim(const Suspect *suspect)
{
    const Analysis *analysis = suspect->analysis;
    const Growth *growth = growth_in(analysis, suspect->number);
    FrameNumber known_by = growth ? analysis_frame_of(analysis, growth->rise.last.event) : NO_FRAME;
    if (!known_by || known_by != suspect->number)
        return (Claim){ .part_of = known_by };
    const Subject *subject = growth->subject;
    const Holdup *holdup = holdups_of_process(analysis_holdups(analysis), growth->process);
    if (holdup && subject && !subject->table)
        return (Claim){ &grows, .blamed = growth->process,
                        .part_of = analysis_frame_of(analysis, holdup->evidence) };
    uint64_t kind = subject && subject->table ? (uintptr_t)subject->table
                                              : likeness_of_process(analysis, growth->process);
    return (Claim){ &grows, .blamed = growth->process, .key = known_by,
                    .likeness = growth->process
                                    ? etf_mix(kind, key_of_pair(growth->kind, growth->gauge))
                                    : 0 };
}

/* A link does not end a child whose parent exits normally, which is how many are left over. */
static void write_parents(const Writer *writer, const Problems *problems, const Problem *problem,
                          const Growth *growth)
{
    Groups parents = { 0 };
    uint64_t orphans = 0;
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        ProcessId parent = writer_find(writer, at).from.process;
        groups_add(&parents, likeness_of_process(writer->analysis, parent), at)->worst++;
        orphans += analysis_has_exited(writer->analysis, parent);
    }
    groups_rank(&parents);
    for (guint i = 0; i < MIN(groups_count(&parents), writer_most(writer, MOST_PARENTS)); i++)
        writer_quote(writer, DEPTH_DETAIL, "started_by", "started by",
                     groups_at(&parents, i)->first, groups_at(&parents, i)->count, false);
    groups_clear(&parents);
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_DETAIL, "lives", NO_FRAME, "%u started and %u ended%s",
                    growth->births, growth->exits,
                    2 * orphans > problem->size ? ", and most have outlived their parents" : "");
    outline_add_count(row, "births", growth->births);
    outline_add_count(row, "exits", growth->exits);
    outline_add_count(row, "orphans", (int64_t)orphans);
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        Still still =
            stills_lasting(analysis_stills(writer->analysis), writer_find(writer, at).to.process);
        writer_quote(writer, DEPTH_DETAIL, "still", "one stands",
                     writer_frame(writer, still.record), 1, false);
        if (still.record)
            break;
    }
}

static void write_port_owner(const Writer *writer, const Subject *node)
{
    const ReadingTracker *readings = analysis_readings(writer->analysis);
    Reading most = { 0 };
    for (guint i = 0; i < readings_count(readings); i++) {
        Reading ports = latest_reading(readings_at(readings, i), GAUGE_PORTS);
        if (readings_at(readings, i)->system == node->system && ports.value > most.value)
            most = ports;
    }
    writer_quote(writer, DEPTH_DETAIL, "owner", "owns the most", writer_frame(writer, most.event),
                 1, false);
}

/* Who fills it, or what it is of. */
static void write_source(const Writer *writer, const Growth *growth)
{
    const Subject *subject = growth->subject;
    const Rise *rise = &growth->rise;
    if (growth->gauge == GAUGE_MAILBOX) {
        if (!holdups_of_process(analysis_holdups(writer->analysis), growth->process))
            write_look(writer, DEPTH_DETAIL, "it",
                       stills_whereabouts(analysis_stills(writer->analysis), growth->process,
                                          rise->first.event, rise->last.ns - rise->first.ns));
        write_senders(writer, growth->process, ARRIVALS_AT_PEAK);
    } else if (growth->gauge == GAUGE_MONITORS && subject->monitored) {
        Party monitored = analysis_process(writer->analysis, subject->monitored);
        TEXT_ON_STACK(name, TITLE_SIZE);
        outline_add(writer->outline, DEPTH_DETAIL, "monitored", NO_FRAME,
                    "%" G_GINT64_FORMAT " of the monitors are on %s", subject->monitored_times,
                    writer_name(&name, writer, &monitored));
    } else if (growth->gauge == GAUGE_NODE_PORTS) {
        write_port_owner(writer, subject);
    }
}

static void write_words(const Writer *writer, const Growth *growth)
{
    TEXT_ON_STACK(words, TITLE_SIZE);
    report_add_growth(&words, writer->analysis, growth, &writer->style);
    outline_add(writer->outline, DEPTH_DETAIL, "growth", NO_FRAME, "%s", text_string(&words));
    write_source(writer, growth);
}

static void write_gauges(const Writer *writer, const Growth *first)
{
    const GrowthTracker *tracker = analysis_growth(writer->analysis);
    const Growth *start = growth_at(tracker, 0), *end = start + growth_count(tracker),
                 *each = first;
    write_source(writer, first);
    while (each > start && each[-1].subject == first->subject)
        each--;
    for (; each < end && each->subject == first->subject; each++) {
        if (each != first)
            write_words(writer, each);
    }
}

static void tell(const Writer *writer, const Problems *problems, const Problem *problem)
{
    const Growth *growth = growth_in(writer->analysis, problem->frame);
    write_growth(writer, growth);
    if (growth->kind == GROWTH_OF_ROLE)
        write_parents(writer, problems, problem, growth);
    else if (growth->kind == GROWTH_OF_GAUGE)
        write_gauges(writer, growth);
    else
        outline_add(writer->outline, DEPTH_DETAIL, "timers", NO_FRAME,
                    "it sets new timers while the old ones go on")
            ->is_guess = true;
}

void tell_growth_within(const Writer *writer, const Problems *problems, const Problem *problem)
{
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        const Growth *growth = growth_in(writer->analysis, at);
        if (growth && writer_frame(writer, growth->rise.last.event) == at)
            write_words(writer, growth);
    }
}

const ProblemKind growth_kind = { "growth", .fails_by_default = false, claim, tell };
