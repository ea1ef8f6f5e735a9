/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/analysis_fields.h"

#include "event/work_text.h"
#include "report/guesses.h"
#include "report/wording.h"

#define MOST_STACK_ENTRIES 32

static struct {
    int sent_in, received_in, taken_in, delivery_time, timeout, request_in, reply_in, reply_time,
        outcome, server, request_kind, request_name, request_tag, still_waiting;
    int call_in, return_in, start_in, end_in, duration, own_time, depth, parent_in, stack;
    int request, failed_request, exit_root, exit_during, linked_exits, content_in, mailbox_time,
        guess, guess_about;
} hf;

void analysis_fields_register(int protocol)
{
    /* clang-format off */
    static hf_register_info fields[] = {
        LINK_FIELD(hf.sent_in, "erltrace.sent_in", "Sent in", NONE, "The send of this receive or took"),
        LINK_FIELD(hf.received_in, "erltrace.received_in", "Received in", NONE, "The receive of this send or took"),
        LINK_FIELD(hf.taken_in, "erltrace.taken_in", "Taken in", NONE, "On a send or receive: where the behaviour starts to handle the message"),
        TIME_FIELD(hf.delivery_time, "erltrace.delivery_time", "Delivery time", "The time from a message's send until the receiver fetched it into its mailbox; between nodes it includes their clocks' difference"),
        FIELD(hf.timeout, "erltrace.timeout", "Most likely an expired after", FT_NONE, "A receive of timeout that pairs with no send"),
        LINK_FIELD(hf.request_in, "erltrace.request_in", "Request in", REQUEST, "On a reply: the first record that shows the request"),
        LINK_FIELD(hf.failed_request, "erltrace.failed_request", "Ends the request in", REQUEST, "On a DOWN that comes in place of a reply: the request"),
        LINK_FIELD(hf.reply_in, "erltrace.reply_in", "Reply in", RESPONSE, "On a request: the first record that shows the reply"),
        TIME_FIELD(hf.reply_time, "erltrace.reply_time", "Reply time", "On a request: the time until its reply, by one node's clock"),
        STRING_FIELD(hf.outcome, "erltrace.outcome", "Outcome", "On a request: answered, late, server_died, connection_lost, cancelled, no_reply, pending or unknown"),
        FIELD(hf.still_waiting, "erltrace.still_waiting", "Still waiting at the end", FT_NONE, "On a waiting record: the call lasts from before the trace to its end"),
        NUMBER_FIELD(hf.request, "erltrace.request.id", "Request id", FT_UINT32, "The request's first frame: on it, its took, its reply, and a DOWN or exit that ends it"),
        STRING_FIELD(hf.request_kind, "erltrace.request.kind", "Request kind", "On each frame of a request: message, http, query, job or span"),
        STRING_FIELD(hf.request_name, "erltrace.request.name", "Request name", "On each frame of a request that is no message: its method and path, a query's text, a job's worker or a span's event"),
        STRING_FIELD(hf.server, "erltrace.request.server", "Server", "On a request or reply: the server's name, else its pid; for an rpc, its node; for a query or an outgoing HTTP request, its peer"),
        STRING_FIELD(hf.request_tag, "erltrace.request.tag", "Request tag", "On a request or reply: the atom that the request is or starts with, the function of a task or an rpc, or a name without its ids, such as a route"),
        LINK_FIELD(hf.call_in, "erltrace.call_in", "Called in", REQUEST, "The call that this return or exception ends; for return_to, the innermost"),
        LINK_FIELD(hf.return_in, "erltrace.return_in", "Returns in", RESPONSE, "The return or exception that ends this call"),
        LINK_FIELD(hf.start_in, "erltrace.start_in", "Started in", NONE, "The start of this collection or turn on a scheduler"),
        LINK_FIELD(hf.end_in, "erltrace.end_in", "Ends in", NONE, "The end of this collection or turn on a scheduler"),
        TIME_FIELD(hf.duration, "erltrace.duration", "Duration", "How long a call with its callees, a collection or a turn on a scheduler took"),
        TIME_FIELD(hf.own_time, "erltrace.own_time", "Own time", "A call's duration without traced callees, collections and time scheduled out"),
        NUMBER_FIELD(hf.depth, "erltrace.depth", "Depth", FT_UINT32, "How many traced calls are open, a call's own included; a loop counts once"),
        LINK_FIELD(hf.parent_in, "erltrace.parent_in", "Inside call", NONE, "The traced call around this event"),
        STRING_FIELD(hf.stack, "erltrace.stack", "Stack", "Each open traced call, innermost first, of a loop only the latest round, at most 32"),
        LINK_FIELD(hf.exit_root, "erltrace.exit_root", "First exit of the chain", NONE, "On an exit: the first in its chain of links; this frame if it is the first"),
        LINK_FIELD(hf.exit_during, "erltrace.exit_during", "While serving", REQUEST, "The request that the process was serving when it exited"),
        NUMBER_FIELD(hf.linked_exits, "erltrace.linked_exits", "Linked processes that died", FT_UINT32, "On the first exit of a chain: how many followed"),
        LINK_FIELD(hf.content_in, "erltrace.content_in", "Content from", NONE, "The dbg send that gave this probe its message"),
        TIME_FIELD(hf.mailbox_time, "erltrace.mailbox_time", "Time in the mailbox", "On a receive and its took, and on queue probes: from the message's arrival until the process took it"),
        STRING_FIELD(hf.guess, "erltrace.guess", "Guess", "Why a link on this frame could be wrong"),
        STRING_FIELD(hf.guess_about, "erltrace.guess.about", "In doubt", "The name of each field that erltrace.guess puts in doubt"),
    };
    /* clang-format on */
    proto_register_field_array(protocol, fields, G_N_ELEMENTS(fields));
}

static proto_item *add_string(const FieldOut *out, int field, const char *value)
{
    return add_generated_string(out->tree, field, out->tvb, value);
}

static void add_request_links(const FieldOut *out, const RequestFindings *request)
{
    if (request->part == PART_REQUEST) {
        add_generated_number(out, hf.reply_in, request->reply_in);
        hide_if(request->outcome == OUTCOME_ANSWERED && request->reply_in,
                add_string(out, hf.outcome, outcome_name(request->outcome)));
    } else if (request->part == PART_REPLY) {
        add_generated_number(out, hf.request_in, request->request_in);
    } else if (request->part == PART_DOWN) {
        add_generated_number(out, hf.failed_request, request->request_in);
    } else if (request->part == PART_SERVER_EXIT) {
        add_generated_number(out, hf.exit_during, request->request_in);
    }
}

static void add_guesses(const FieldOut *out, const ReportFrame *frame)
{
    const char *fields[MOST_DOUBTED_FIELDS];
    for (Guess guess = 0; guess < GUESS_COUNT; guess++) {
        if (has_guess(frame->found.guesses, guess))
            add_string(out, hf.guess, guess_text(guess));
    }
    size_t count = is_wanted(out->tree, hf.guess_about) ? report_doubted_fields(frame, fields) : 0;
    for (size_t i = 0; i < count; i++)
        add_string(out, hf.guess_about, fields[i]);
}

void analysis_fields_add_links(const EventFrame *frame, proto_tree *tree)
{
    const Findings *found = &frame->report.found;
    const FieldOut out = { tree, frame->tvb };
    add_request_links(&out, &found->request);
    add_generated_flag(&out, hf.still_waiting, found->early_wait.lasts);
    add_generated_number(&out, hf.sent_in, found->message.sent_in);
    add_generated_number(&out, hf.received_in, found->message.received_in);
    add_generated_flag(&out, hf.timeout, found->message.is_timeout);
    add_generated_number(&out, hf.sent_in, found->take.sent_in);
    add_generated_number(&out, hf.received_in, found->take.received_in);
    add_generated_number(&out, hf.taken_in, found->take.taken_in);
    add_generated_number(&out, hf.call_in, found->call.call_in);
    add_generated_number(&out, hf.return_in, found->call.return_in);
    add_generated_number(&out, hf.start_in, found->slice.start_in);
    add_generated_number(&out, hf.end_in, found->slice.end_in);
    add_generated_number(&out, hf.content_in, found->twin.content_in);
    hide_if(found->exit.root_in == frame->report.number && !found->exit.linked_exits,
            add_generated_number(&out, hf.exit_root, found->exit.root_in));
    add_generated_number(&out, hf.linked_exits, found->exit.linked_exits);
    if (found->guesses)
        add_guesses(&out, &frame->report);
}

static void add_request(const FieldOut *out, const Findings *found)
{
    const RequestFindings *request = &found->request;
    if (request->kind)
        add_string(out, hf.request_name, request->name);
    hide_if(request->kind && g_strcmp0(request->tag, request->name) == 0,
            add_generated_name(out->tree, hf.request_tag, out->tvb, request->tag));
    ProcessId server = request->is_rpc ? NO_PROCESS : request->server_process;
    hide_if(server && (server == found->from.process || server == found->to.process),
            add_generated_name(out->tree, hf.server, out->tvb, request->server));
    add_generated_number(out, hf.request, request->request_in);
    if (request->part)
        hide_if(!request->kind, add_string(out, hf.request_kind, work_kind_name(request->kind)));
}

void analysis_fields_add_request_and_times(const EventFrame *frame, proto_tree *tree)
{
    const Findings *found = &frame->report.found;
    const FieldOut out = { tree, frame->tvb };
    int64_t duration = report_frame_duration(&frame->report);
    add_request(&out, found);
    add_generated_time(&out, hf.delivery_time, found->message.delivery_time);
    add_generated_time(&out, hf.mailbox_time, report_frame_stay(&frame->report));
    add_generated_time(&out, hf.duration, duration);
    hide_if(found->call.own_time == duration,
            add_generated_time(&out, hf.own_time, found->call.own_time));
    if (found->request.part == PART_REQUEST)
        add_generated_time(&out, hf.reply_time, found->request.reply_time);
}

void analysis_fields_add_stack(const EventFrame *frame, proto_tree *tree)
{
    const CallFindings *found = &frame->report.found.call;
    const FieldOut out = { tree, frame->tvb };
    hide(add_generated_number(&out, hf.depth, found->depth));
    add_generated_number(&out, hf.parent_in, found->parent_in);
    CallId id = is_wanted(tree, hf.stack) ? found->open : NO_CALL;
    for (int shown = 0; id && shown < MOST_STACK_ENTRIES; shown++) {
        CallFacts call = calls_describe(analysis_calls(frame->report.analysis), id);
        hide_if(id == found->started || id == found->ended,
                add_string(&out, hf.stack, call.function));
        id = call.parent;
    }
}
