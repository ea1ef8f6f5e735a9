/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/faults.h"

#include "analysis/queries/open_requests.h"
#include "event/coverage/notice.h"
#include "event/log.h"
#include "report/guesses.h"
#include "report/lines/reason_line.h"
#include "report/party.h"
#include "report/problems/kind.h"

#define NOTICE_SIZE 500

/* A frame that may show a fault. */
typedef struct {
    const Trial *trial;
    FrameNumber number;
    Findings found;
} Sign;

/* Each returns whether the frame shows such a fault. If so, it has added the fault's words to the
 * text, and has set its first and last frame where those are other frames. */
typedef bool Rule(const Sign *sign, const Awaited *awaited, Text *text, Fault *fault);

static const EtfStyle style = { .syntax = &etf_erlang };

static Sign sign_at(const Trial *trial, FrameNumber frame)
{
    Sign sign = { .trial = trial, .number = frame };
    analysis_find(trial->analysis, frame, true, &sign.found);
    return sign;
}

static bool is_due(const Trial *trial, FrameNumber frame)
{
    return frame >= trial->first_held && frame <= trial->last_settled;
}

/* Adds the frame's process, and gives its event. */
static TraceEvent add_who(Text *text, const Sign *sign)
{
    TraceEvent event;
    entry_decode(trial_entry(sign->trial, sign->number), &event);
    etf_print(text, event.elements[ELEMENT_WHO], &style);
    return event;
}

static bool crashes(const Sign *sign, const Awaited *awaited G_GNUC_UNUSED, Text *text,
                    Fault *fault G_GNUC_UNUSED)
{
    if (!trial_entry(sign->trial, sign->number)->is_bad_exit ||
        !is_due(sign->trial, sign->number) || !sign->found.incident.is_crash)
        return false;
    TraceEvent exit = add_who(text, sign);
    text_add(text, " crashed with ");
    trace_add_reason(text, exit.elements[ELEMENT_REASON], &style);
    return true;
}

/* The report of a crash counts too, since it is an error in the log like any other. */
static bool logs_error(const Sign *sign, const Awaited *awaited G_GNUC_UNUSED, Text *text,
                       Fault *fault G_GNUC_UNUSED)
{
    if (!sign->found.log.gist || sign->found.log.is_warning || !is_due(sign->trial, sign->number))
        return false;
    TraceEvent event = add_who(text, sign);
    TraceMessage message;
    TraceLog log;
    trace_message_parse(&message, event.elements[ELEMENT_MESSAGE]);
    text_add(text, " logged ");
    if (trace_log_of_event(&log, &event, &message))
        trace_add_log_text(text, &log, &style);
    return true;
}

/* The frame in which a request ended for whoever waited for it. NO_FRAME if none shows that. */
static FrameNumber end_of(const RequestFindings *request)
{
    if (request->outcome == OUTCOME_PENDING)
        return NO_FRAME;
    if (request->reply_in && request->outcome != OUTCOME_LATE)
        return request->reply_in;
    return request->timeout_in ? request->timeout_in : request->server_exit_in;
}

/* These are the failures of requests that fail erltrace check. A query that gets an error is none,
 * since programs expect many of those. */
static bool fails(const Sign *sign, const Awaited *awaited G_GNUC_UNUSED, Text *text, Fault *fault)
{
    const Trial *trial = sign->trial;
    const RequestFindings request = request_in_frame(&sign->found, sign->number);
    Suspect suspect = { trial->analysis, &(ProblemRules){ 0 }, true, sign->number, &sign->found };
    FrameNumber last = MAX(end_of(&request), sign->number);
    if (!request.request_in || !is_due(trial, last) || report_outcome_is_guess(sign->found.guesses))
        return false;
    const ProblemKind *kind = request.work.has_failed ? &failed_request_kind : &unanswered_kind;
    const Symptom *symptom = kind->claim(&suspect).symptom;
    if (!symptom)
        return false;
    ReportFrame frame = { sign->number, .complete = true };
    entry_decode(trial_entry(trial, sign->number), &frame.record.event);
    report_frame_analyse(&frame, trial->analysis, sign->found.ns);
    report_add_symptom(text, &frame, symptom, &style);
    fault->first = request.request_in;
    fault->last = last;
    return true;
}

/* How long a request has taken, whether it was answered, was given up, or is still open. */
static int64_t time_of(const Sign *sign, FrameNumber end)
{
    const Findings *found = &sign->found;
    if (end && end == found->request.reply_in)
        return found->request.reply_time;
    if (report_outcome_is_guess(found->guesses))
        return NO_DURATION;
    if (end)
        return sign_at(sign->trial, end).found.ns - found->ns;
    return found->deadlock.closed_in
               ? analysis_time_after(sign->trial->analysis, sign->number)
               : open_request_wait(sign->trial->analysis, sign->number, found);
}

/* A reply needs no time to settle. By then its request could be too old for the next trial. */
static bool is_slow(const Sign *sign, const Awaited *awaited, Text *text, Fault *fault)
{
    FrameNumber end = end_of(&sign->found.request);
    if (sign->found.request.request_in != sign->number || (end && end < sign->trial->first_held))
        return false;
    int64_t time = time_of(sign, end);
    if (time <= awaited->slow_ns || request_is_chore(sign->trial->analysis, &sign->found))
        return false;
    report_add_request(text, sign->trial->analysis, &sign->found, &style);
    text_add(text, end && end == sign->found.request.reply_in ? " took " : " had no reply after ");
    text_add_duration(text, time);
    fault->last = end;
    return true;
}

static Fault apply(Rule *rule, TraceNoticeKind kind, const Sign *sign, const Awaited *awaited)
{
    TEXT_ON_STACK(text, NOTICE_SIZE);
    Fault fault = { .first = sign->number, .last = sign->number };
    if (!rule(sign, awaited, &text, &fault))
        return (Fault){ 0 };
    fault.notice = g_strconcat(trace_notice_words(kind), text_string(&text), NULL);
    return fault;
}

Fault fault_find(const Trial *trial, const Awaited *awaited)
{
    const struct {
        Rule *rule;
        TraceNoticeKind kind;
        bool is_awaited;
    } rules[] = {
        { crashes, NOTICE_AWAITED_CRASH, awaited->crash },
        { fails, NOTICE_AWAITED_ERROR, awaited->error },
        { logs_error, NOTICE_AWAITED_ERROR, awaited->error },
        { is_slow, NOTICE_AWAITED_SLOW, awaited->slow_ns > 0 },
    };
    Fault fault = { 0 };
    size_t best = G_N_ELEMENTS(rules);
    for (FrameNumber frame = trial->first_whole; frame <= trial->entries->len; frame++) {
        if (!analysis_glance(trial->analysis, frame).is_notable)
            continue;
        Sign sign = sign_at(trial, frame);
        for (size_t i = 0; i < best; i++) {
            Fault found = rules[i].is_awaited ? apply(rules[i].rule, rules[i].kind, &sign, awaited)
                                              : (Fault){ 0 };
            if (found.notice) {
                g_free(fault.notice);
                fault = found;
                best = i;
            }
        }
    }
    return fault;
}

/* If the request has ended in a way that shows no time, the fault keeps its earlier words. */
void fault_follow(Fault *fault, const Trial *trial)
{
    Sign sign = sign_at(trial, fault->first);
    Fault later = apply(is_slow, NOTICE_AWAITED_SLOW, &sign, &(Awaited){ 0 });
    if (later.notice) {
        g_free(fault->notice);
        *fault = later;
    } else {
        fault->last = trial->entries->len;
    }
}
