/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/statistics/statistics.h"

#include "etf/term.h"
#include "event/spelling.h"
#include "event/work_text.h"
#include "report/lines/reason_line.h"
#include "report/statistics/message_count.h"
#include "report/syntax.h"
#include "syntax/escape.h"

#define TITLE_SIZE 300
#define REASON_SIZE 100

#define EVENTS_ROW "Events by tag"
#define MESSAGES_ROW "Messages by tag"
#define PROCESSES_ROW "Events by process"
#define CALLS_ROW "Calls, with durations in µs"

TallyRow *statistics_named_row(Tally *tally, TallyRow *parent, const char *name, TallyRowKind kind,
                               const EtfStyle *style)
{
    TEXT_ON_STACK(title, ETF_NAME_SIZE);
    report_add_name(&title, name, style);
    return tally_keyed_row(tally, parent, name, text_string(&title), kind);
}

static TallyRow *count_at_top(Tally *tally, const char *title)
{
    return tally_count(tally, NULL, title, ROW_GROUP);
}

static void add_time(Tally *tally, TallyRow *parent, const char *title, int64_t ns)
{
    if (ns != NO_DURATION)
        tally_add_time(tally, tally_row(tally, parent, title, ROW_TIME), ns);
}

/* A tag that is missing has `bytes` NULL, and is counted under `otherwise`. */
static void count_tag(Tally *tally, const char *top, EtfAtom tag, const char *otherwise,
                      const EtfStyle *style)
{
    TEXT_ON_STACK(title, TITLE_SIZE);
    if (tag.bytes)
        etf_add_name(&title, tag);
    else
        text_add(&title, otherwise);
    tally_add_one(tally, statistics_named_row(tally, count_at_top(tally, top), text_string(&title),
                                              ROW_ITEM, style));
}

void statistics_begin_events(Tally *tally)
{
    tally_row(tally, NULL, EVENTS_ROW, ROW_GROUP);
    tally_row(tally, NULL, MESSAGES_ROW, ROW_GROUP);
}

void statistics_count_events(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    const TraceEvent *event = &frame->record.event;
    EtfAtom tag;
    count_tag(tally, EVENTS_ROW, event->tag, frame->record.damaged ? "(damage)" : "(other)", style);
    if (!report_message_count(frame).as_message)
        return;
    if (!etf_leading_atom(event->elements[ELEMENT_MESSAGE], &tag))
        tag = (EtfAtom){ 0 };
    count_tag(tally, MESSAGES_ROW, tag,
              frame->found.request.part == PART_REPLY ? "(reply)" : "(untagged)", style);
}

static void add_fact(Tally *tally, TallyRow *process, const char *label, const char *value,
                     const EtfStyle *style)
{
    if (!value || process->is_rest)
        return;
    TEXT_ON_STACK(key, TITLE_SIZE);
    TEXT_ON_STACK(title, TITLE_SIZE);
    text_add(&key, label);
    text_add(&key, value);
    text_add(&title, label);
    report_add_name(&title, value, style);
    tally_keyed_row(tally, process, text_string(&key), text_string(&title), ROW_FACT);
}

void statistics_count_processes(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->found;
    if (!event->elements[ELEMENT_WHO].start)
        return;
    TEXT_ON_STACK(title, TITLE_SIZE);
    trace_add_party(&title, event->elements[ELEMENT_WHO]);
    TallyRow *process =
        tally_count(tally, count_at_top(tally, PROCESSES_ROW), text_string(&title), ROW_GROUP);

    add_fact(tally, process, "name: ", found->who.name, style);
    add_fact(tally, process, "initial call: ", found->initial_call, style);
    if (trace_is_message(event->kind) && !found->message.is_timeout)
        tally_count(tally, process, event->kind == EVENT_RECEIVE ? "messages in" : "messages out",
                    ROW_COUNT);
    if (event->kind == EVENT_GC_END)
        add_time(tally, process, "collection time", found->slice.duration);
    if (event->kind == EVENT_EXIT || event->kind == EVENT_CLOSED) {
        TEXT_ON_STACK(reason, REASON_SIZE);
        trace_add_reason(&reason, event->elements[ELEMENT_REASON], style);
        add_fact(tally, process, "exit: ", text_string(&reason), &etf_plain_style);
    }
}

int64_t statistics_own_time(const CallFacts *call)
{
    /* A server's loop never returns, but has spent its time all the same. */
    bool is_unfinished = !call->returned && call->time_open != NO_DURATION;
    return is_unfinished ? call->time_on_top : call->own_time;
}

static void add_figures_of_call(Tally *tally, const CallFacts *call, const EtfStyle *style)
{
    TallyRow *calls = tally_row(tally, NULL, CALLS_ROW, ROW_GROUP);
    TallyRow *function = statistics_named_row(tally, calls, call->function, ROW_GROUP, style);
    if (call->duration != NO_DURATION)
        tally_add_time(tally, function, call->duration);
    /* The outer call of a recursion includes the time of the inner ones. */
    if (!call->is_recursive)
        add_time(tally, function, "total time", call->time_open);
    add_time(tally, function, "own time", statistics_own_time(call));
    if (call->raised)
        tally_count(tally, function, "exceptions", ROW_COUNT);
    if (call->return_is_guess)
        tally_count(tally, function, "guessed returns", ROW_COUNT);
}

/* One return_to can end several calls. */
static void add_figures_of_ended_calls(Tally *tally, const ReportFrame *frame,
                                       const EtfStyle *style)
{
    for (CallId id = frame->found.call.ended; id;) {
        CallFacts call = calls_describe(analysis_calls(frame->analysis), id);
        if (call.return_in != frame->number)
            break;
        add_figures_of_call(tally, &call, style);
        id = call.caller;
    }
}

void statistics_count_functions(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    const TraceEvent *event = &frame->record.event;
    TraceMfa mfa;
    if (event->kind == EVENT_CALL && trace_mfa_parse(&mfa, event->elements[ELEMENT_MFA])) {
        TEXT_ON_STACK(function, ETF_NAME_SIZE);
        trace_add_mfa(&function, &mfa);
        tally_add_one(tally, statistics_named_row(tally, count_at_top(tally, CALLS_ROW),
                                                  text_string(&function), ROW_GROUP, style));
    }
    /* With the whole file known, a call's own frame brings all its figures. A filter on the
     * arguments then works, though it does not match the return. */
    if (!frame->complete) {
        add_figures_of_ended_calls(tally, frame, style);
    } else if (frame->found.call.started) {
        CallFacts call = calls_describe(analysis_calls(frame->analysis), frame->found.call.started);
        add_figures_of_call(tally, &call, style);
    }
}

void statistics_add_request_title(Text *text, const RequestFindings *request, const EtfStyle *style)
{
    if (request->server)
        report_add_name(text, request->server, style);
    else
        text_add(text, request->kind ? work_kind_name(request->kind) : "(unknown)");
    text_add_char(text, ' ');
    report_add_name(text, request->tag ? request->tag : "(untagged)", style);
}
