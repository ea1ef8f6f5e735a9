/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/noise.h"

#include "etf/term.h"

/* Whether an earlier frame, or the send of a message, tells of the same thing. */
static bool is_repeat(const ReportFrame *frame)
{
    const Findings *found = &frame->found;
    TraceEventKind kind = frame->record.event.kind;
    if (kind == EVENT_SPAWN || kind == EVENT_SPAWNED)
        return found->who.process && !found->process.is_birth;
    return found->message.sent_in || found->take.sent_in || found->take.received_in ||
           found->twin.content_in || found->log.is_repeat;
}

static bool is_normal_farewell(const TraceMessage *message)
{
    return (message->kind == MESSAGE_DOWN || message->kind == MESSAGE_EXIT) &&
           etf_is_atom(message->body, "normal");
}

/* A call is one that the user asked to see, and an error is news. */
static bool is_routine(const ReportFrame *frame)
{
    static const char *const errors[] = { "error", NULL };
    EtfTerm parts[4];
    size_t count = etf_tuple_elements(frame->message.body, parts, G_N_ELEMENTS(parts));
    while (count > 0 && !etf_leads_with_one_of(parts[count - 1], errors))
        count--;
    return frame->record.event.kind != EVENT_CALL && count == 0;
}

/* Such as the `ok` with which ssl's process takes a write. */
static bool is_socket_reply(const ReportFrame *frame)
{
    const RequestFindings *request = &frame->found.request;
    return request->part == PART_REPLY &&
           analysis_socket(frame->analysis, request->request_in).part != SOCKET_PART_NONE;
}

static const char *noise_of(const ReportFrame *frame)
{
    static const char *const of_event[EVENT_KIND_COUNT] = {
        [EVENT_IN] = "scheduling", [EVENT_OUT] = "scheduling",  [EVENT_GC_START] = "gc",
        [EVENT_GC_END] = "gc",     [EVENT_LINK] = "link",       [EVENT_UNLINK] = "link",
        [EVENT_NAME] = "listing",  [EVENT_PROCESS] = "listing", [EVENT_VITALS] = "sample",
        [EVENT_USAGE] = "sample",  [EVENT_TABLE] = "sample",    [EVENT_BUSY] = "sample",
    };
    static const char *const of_plumbing[] = {
        [PLUMBING_LOGGER] = "logger", [PLUMBING_IO] = "io", [PLUMBING_CODE] = "code"
    };
    TraceEventKind kind = frame->record.event.kind;
    SocketPart socket = frame->found.socket_part;
    if (of_event[kind])
        return of_event[kind];
    if (frame->found.piece.whole_in)
        return "repeat";
    if (socket == SOCKET_PART_DATA ||
        (frame->found.request.kind && frame->found.request.is_first_record))
        return NULL;
    if (socket == SOCKET_PART_REPEAT)
        return "repeat";
    if ((socket == SOCKET_PART_CIPHERTEXT || socket == SOCKET_PART_OTHER ||
         is_socket_reply(frame)) &&
        is_routine(frame))
        return "socket";
    if (frame->found.message.is_timeout)
        return "timeout";
    if (frame->found.plumbing)
        return of_plumbing[frame->found.plumbing];
    if (is_repeat(frame))
        return "repeat";
    return kind == EVENT_RECEIVE && is_normal_farewell(&frame->message) ? "link" : NULL;
}

const char *report_noise(const ReportFrame *frame, const ProblemRules *rules)
{
    const Symptom *symptoms[MOST_SYMPTOMS];
    const char *noise = noise_of(frame);
    return noise && report_symptoms(frame, rules, symptoms) == 0 ? noise : NULL;
}
