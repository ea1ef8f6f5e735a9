/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/alias.h"
#include "event/exits/reason.h"
#include "event/probe.h"
#include "report/lines/line.h"
#include "report/offsets.h"
#include "report/problems/kind.h"
#include "syntax/escape.h"

bool reason_is_listed(const char *name, const char *list)
{
    if (!name || !list || !*list)
        return false;
    g_auto(GStrv) words = g_strsplit_set(list, ", ", -1);
    for (char **word = words; *word; word++) {
        if (g_str_equal(*word, name) || g_str_equal(*word, etf_as_alias(name)) ||
            (**word == ':' && g_str_equal(*word + 1, name)))
            return true;
    }
    return false;
}

/* `detail` is a part of `text` that may have a party already. */
static void add_summary(Text *text, Text *detail, const ReportFrame *frame, const EtfStyle *style)
{
    if (detail->length > 0)
        text_add_char(detail, ' ');
    report_add_short_summary(detail, frame, style);
    text_join(text, detail);
}

static Text begin_detail(Text *text)
{
    text_add(text, ": ");
    return text_part(text, text->room);
}

void add_about_process(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    Text detail = begin_detail(text);
    if (frame->found.who.process)
        report_add_process(&detail, &frame->found.who, frame->found.who.node, style);
    add_summary(text, &detail, frame, style);
}

void add_about_server(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    /* The summary of a wait that the recorder has found tells where the caller is, so it names
     * that. */
    if (trace_action_is_look(frame->found.action)) {
        add_about_process(text, frame, style);
        return;
    }
    Text detail = begin_detail(text);
    report_add_server(&detail, frame->analysis, &frame->found, style);
    add_summary(text, &detail, frame, style);
}

void add_about_recording(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    Text detail = begin_detail(text);
    add_summary(text, &detail, frame, style);
}

static void add_skew(Text *text, const ReportFrame *frame, const EtfStyle *style G_GNUC_UNUSED)
{
    text_add(text, ": ");
    report_add_offset(text, &frame->found.message.skew);
    text_add(text, ". erltrace merge --align corrects that");
}

/* The record alone shows these, so they are there even if the analysis is turned off. */
/* clang-format off */
static const Symptom of_event[EVENT_KIND_COUNT] = {
    [EVENT_EXIT] = { "Abnormal exit", "erltrace.abnormal_exit", add_about_process },
    [EVENT_EXCEPTION] = { "Exception", "erltrace.exception", add_about_process },
    [EVENT_SEND_TO_DEAD] = { "Send to a dead process", "erltrace.dead_recipient", add_about_process },
    [EVENT_DROP] = { "The reader did not keep up", "erltrace.lost", add_about_recording },
    [EVENT_LOST] = { "The file that this was made from is incomplete", "erltrace.lost", add_about_recording },
    [EVENT_NOTICE] = { "From the capture", "erltrace.notice", add_about_recording },
};
static const Symptom unreadable_line = { "A line that cannot be read", "erltrace.unreadable", add_about_recording };
static const Symptom unfinished_line = { "The line has no end, so its last value may be cut", "erltrace.unreadable", add_about_recording };
static const Symptom skew = { "Clocks differ", "erltrace.skew", add_skew };
/* clang-format on */

static bool is_crash_without_analysis(const ReportFrame *frame, const ProblemRules *rules)
{
    if (frame->found.who.process || !report_frame_is_crash(frame))
        return false;
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    trace_add_reason_name(&name, frame->record.event.elements[ELEMENT_REASON]);
    return name.length == 0 || !reason_is_listed(text_string(&name), rules->harmless_reasons);
}

static const Symptom *remark_on_event(const ReportFrame *frame, const ProblemRules *rules)
{
    const TraceEvent *event = &frame->record.event;
    if (event->kind == EVENT_PROBE && trace_is_probe(event, "unreadable"))
        return &unreadable_line;
    if (event->kind == EVENT_PROBE && trace_probe_detail(event, "unfinished").start)
        return &unfinished_line;
    if (event->kind == EVENT_EXIT && !is_crash_without_analysis(frame, rules))
        return NULL;
    return of_event[event->kind].title ? &of_event[event->kind] : NULL;
}

size_t report_symptoms(const ReportFrame *frame, const ProblemRules *rules,
                       const Symptom *symptoms[MOST_SYMPTOMS])
{
    size_t count = 0;
    const Symptom *remark = remark_on_event(frame, rules);
    if (remark)
        symptoms[count++] = remark;
    if (!frame->analysis || !analysis_glance(frame->analysis, frame->number).is_notable)
        return count;

    /* A symptom stays on its frame even if a test has expected it. */
    const Suspect suspect = { frame->analysis, rules, frame->complete, frame->number,
                              &frame->found };
    for (size_t rank = 0; problem_kind_at(rank); rank++) {
        const Symptom *symptom = problem_kind_at(rank)->claim(&suspect).symptom;
        if (symptom && symptom->expert)
            symptoms[count++] = symptom;
    }
    if (frame->found.message.skew.messages > 0)
        symptoms[count++] = &skew;
    return count;
}

void report_add_symptom(Text *text, const ReportFrame *frame, const Symptom *symptom,
                        const EtfStyle *style)
{
    text_add(text, symptom->title);
    symptom->add_details(text, frame, style);
}
