/* Follows each request to its reply, or to the reason why there is none.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"
#include "event/reason.h"
#include "event/spelling.h"
#include "syntax/escape.h"
#include "syntax/print.h"

/* By the monitor rather than the whole tag, so that a DOWN finds the request too. */
static uint64_t request_key(Step *step)
{
    EtfHasher *hasher = &step->analysis->hasher;
    uint64_t key = etf_hash(hasher, step->message->monitor);
    return step->message->node.start ? etf_mix(key, etf_hash(hasher, step->message->node)) : key;
}

/* Tells apart what shares a monitor: the protocol, and the shape of the tag. */
static uint32_t tag_check(const TraceMessage *message)
{
    if (!message->monitor.start)
        return 0;
    return (uint32_t)(message->kind == MESSAGE_IO || message->kind == MESSAGE_IO_REPLY) |
           (uint32_t)(message->tag.start != message->monitor.start) << 1;
}

static const char *request_tag(Analysis *analysis, const TraceMessage *message)
{
    TEXT_ON_STACK(text, KEPT_TEXT_SIZE);
    EtfAtom tag;
    if (!etf_leading_atom(message->body, &tag))
        return NULL;
    etf_add_name(&text, tag);
    return intern(analysis, &text);
}

static Id open_request(Step *step, uint64_t key)
{
    Analysis *analysis = step->analysis;
    Id caller = processes_find(analysis, step->message->process),
       id = add_zeroed(analysis->requests);
    *request_at(analysis, id) = (Request){
        .caller = caller,
        .tag_check = tag_check(step->message),
        .to_alias = step->message->alias.start != NULL,
        .tag = request_tag(analysis, step->message),
    };
    table_set(&analysis->request_of_key, key, id);
    return id;
}

static bool has_reply(const Request *request)
{
    return request->reply_sent || request->reply_received;
}

/* A tag without a reference is unique to its caller at best, and any pair may be its reply. */
static uint64_t plain_tag_key(Step *step)
{
    Analysis *analysis = step->analysis;
    EtfTerm parts[2] = { step->message->tag };
    Id caller = step->event->inbound ? step->event->who : step->event->peer;
    if (trace_is_request(step->message->kind)) {
        analysis->any_plain_tag = true;
        caller = processes_find(analysis, step->message->process);
    } else if (!analysis->any_plain_tag ||
               !etf_tuple(step->parsed->roles[ROLE_MESSAGE], parts, 2)) {
        return 0;
    }
    return etf_mix(etf_hash(&analysis->hasher, parts[0]), process_id_of(analysis, caller));
}

void requests_recognise(Step *step)
{
    Analysis *analysis = step->analysis;
    const TraceMessage *message = step->message;
    Event *event = step->event;
    bool sending = event->kind != EVENT_RECEIVE, plain = !message->monitor.start;
    uint64_t key = plain ? plain_tag_key(step) : request_key(step);
    if (!key)
        return;
    Id id = table_get(&analysis->request_of_key, key);
    const Request *request = request_at(analysis, id);
    bool same = id && request->tag_check == tag_check(message);
    bool is_reply = plain ? !(sending ? has_reply(request) : request->reply_received)
                          : trace_is_reply(message->kind);

    if (trace_is_request(message->kind)) {
        bool repeated =
            sending ? request->sent && process_id_of(analysis, request->caller) == step->process
                    : plain && request->received;
        bool tag_reused = repeated && has_reply(request);
        event->detail = same && !tag_reused ? id : open_request(step, key);
        event->is_request = true;
        if (!sending)
            event->peer = request_at(analysis, event->detail)->caller;
    } else if (is_reply && same) {
        event->detail = id;
        event->is_reply = true;
        if (sending && etf_is(step->parsed->to, ETF_REF)) {
            event->peer = process_of(analysis, request->caller)->naming;
        } else if (!sending && request->server) {
            event->peer = request->handler;
            add_guess(event, GUESS_REPLIER);
        }
    } else if (message->kind == MESSAGE_DOWN && id && !sending && !has_reply(request)) {
        event->detail = id;
        request_at(analysis, id)->down = step->id;
    }
}

/* A server takes its requests in order, so the oldest that it has not passed is being served. */
static void hand_to_server(Analysis *analysis, Id id, Id naming)
{
    Request *request = request_at(analysis, id);
    Process *server = process_of(analysis, naming);
    request->next_unserved = 0;
    request->unserved = true;
    if (server->first_unserved)
        request_at(analysis, server->last_unserved)->next_unserved = id;
    else
        server->first_unserved = id;
    server->last_unserved = id;
}

static void pass_requests_up_to(Analysis *analysis, const Request *answered)
{
    Process *server = process_of(analysis, answered->handler);
    while (answered->unserved) {
        Request *passed = request_at(analysis, server->first_unserved);
        passed->unserved = false;
        server->first_unserved = passed->next_unserved;
    }
}

static void track_request(Step *step, Request *request)
{
    Analysis *analysis = step->analysis;
    const Event *event = step->event;
    bool sending = event->kind != EVENT_RECEIVE;
    Id server = sending ? event->peer : event->who;
    bool forwarded = sending && request->handler &&
                     process_id_of(analysis, request->handler) == step->process &&
                     process_id_of(analysis, server) != step->process;
    if (server && (!request->server || forwarded) && !has_reply(request)) {
        pass_requests_up_to(analysis, request);
        request->handler = server;
        if (!forwarded)
            request->server = server;
        /* A suspended server answers sys and no one else, so that says nothing of the others. */
        if (step->message->kind != MESSAGE_SYSTEM)
            hand_to_server(analysis, event->detail, server);
        if (step->message->kind == MESSAGE_TASK)
            initial_call_learn(analysis, process_id_of(analysis, server), step->message->body);
    }
    if (!sending && !request->received)
        request->received = step->id;
    if (!sending || request->sent)
        return;
    request->sent = step->id;
    if (event->kind == EVENT_SEND_TO_DEAD)
        request->down = step->id;
    /* io waits for ever, so a timeout meanwhile is a timer's. */
    if (process_id_of(analysis, request->caller) == step->process &&
        step->message->kind != MESSAGE_IO) {
        Id before = step_process(step)->awaited;
        request->awaited_before = request_at(analysis, before)->timeout ? 0 : before;
        step_process(step)->awaited = event->detail;
    }
    if (!server) {
        TEXT_ON_STACK(text, KEPT_TEXT_SIZE);
        trace_add_party(&text, step->parsed->to);
        request->addressee = intern(analysis, &text);
    }
}

static void track_reply(Step *step, Request *request)
{
    Id *first =
        step->event->kind == EVENT_RECEIVE ? &request->reply_received : &request->reply_sent;
    if (!*first)
        *first = step->id;
    pass_requests_up_to(step->analysis, request);
}

void requests_track(Step *step)
{
    Analysis *analysis = step->analysis;
    const Event *event = step->event;
    Request *awaited = request_at(analysis, step_process(step)->awaited);
    /* A caller with several requests under way goes back to waiting for the one before. */
    while (awaited->reply_received || awaited->down)
        awaited = request_at(analysis, step_process(step)->awaited = awaited->awaited_before);
    if (awaited->sent && !awaited->timeout) {
        if (event->kind != EVENT_RECEIVE)
            awaited->caller_went_on = true;
        else if (event->timeout && !event->partner)
            awaited->timeout = step->id;
    }
    if (event->is_request)
        track_request(step, request_at(analysis, event->detail));
    else if (event->is_reply)
        track_reply(step, request_at(analysis, event->detail));
}

static bool would_show_reply(const Analysis *analysis, const Process *server,
                             const Request *request)
{
    return server->sends || process_of(analysis, request->caller)->receives;
}

void requests_track_exit(Step *step)
{
    Analysis *analysis = step->analysis;
    Process *server = step_process(step);
    Id id = server->first_unserved;
    EtfTerm reason = step->parsed->roles[ROLE_REASON];
    if (!id || trace_reason_passes_through(reason, "handle_cast") ||
        trace_reason_passes_through(reason, "handle_info"))
        return;
    /* Where no reply would show, all but the newest have most likely had one. */
    if (!would_show_reply(analysis, server, request_at(analysis, id)))
        id = server->last_unserved;
    while (request_at(analysis, id)->timeout && request_at(analysis, id)->next_unserved)
        id = request_at(analysis, id)->next_unserved;
    const Request *request = request_at(analysis, id);
    bool reply_would_show = would_show_reply(analysis, server, request);
    if (!reply_would_show && !trace_is_abnormal(reason))
        return;
    server->exit_during = id;
    if (!reply_would_show || request->timeout || server->first_unserved != server->last_unserved ||
        MAX(request->sent, request->received) < analysis->last_gap)
        add_guess(step->event, GUESS_SERVED);
}

static Id earlier(Id first, Id second)
{
    return first && second ? MIN(first, second) : first + second;
}

static bool is_late(const Analysis *analysis, const Request *request)
{
    /* A caller that gives up closes its alias, so a reply that came through was still awaited. */
    if (request->reply_received)
        return request->timeout && !request->to_alias;
    /* Two nodes' clocks give no order, but the caller timed out and never got the reply. */
    bool remote = vm_of(analysis, request->caller) !=
                  vm_of(analysis, event_at(analysis, request->reply_sent)->who);
    return request->timeout && (request->timeout < request->reply_sent ||
                                (remote && request->sent >= analysis->last_gap));
}

static Outcome outcome_of(const Analysis *analysis, Id id)
{
    const Request *request = request_at(analysis, id);
    const Process *server = process_of(analysis, request->handler);
    bool reply_would_show = would_show_reply(analysis, server, request);
    if (has_reply(request))
        return is_late(analysis, request) ? OUTCOME_LATE : OUTCOME_ANSWERED;
    if (request->down && !request->timeout)
        return OUTCOME_SERVER_DIED;
    if (earlier(request->sent, request->received) < analysis->last_gap)
        return OUTCOME_UNKNOWN;
    bool died = server->exited && (reply_would_show || server->exit_during == id);
    /* A caller that had given up was not failed by a death that came later. */
    if (request->down || (died && (!request->timeout || server->exited < request->timeout)))
        return OUTCOME_SERVER_DIED;
    if (request->timeout)
        return server->sends ? OUTCOME_NO_REPLY : OUTCOME_UNKNOWN;
    return reply_would_show ? OUTCOME_PENDING : OUTCOME_UNKNOWN;
}

/* Two nodes' clocks differ, so both ends are taken from one node where the trace allows. */
static int64_t reply_time(const Analysis *analysis, const Request *request)
{
    const Id asked = earlier(request->sent, request->received),
             answered = earlier(request->reply_sent, request->reply_received);
    const Id choices[][2] = { { asked, answered },
                              { request->sent, request->reply_received },
                              { request->received, request->reply_sent } };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        const Event *start = event_at(analysis, choices[i][0]),
                    *end = event_at(analysis, choices[i][1]);
        if (start->who && end->who && start->clock == end->clock && start->clock != CLOCK_NONE &&
            start->clock != CLOCK_CPU && vm_of(analysis, start->who) == vm_of(analysis, end->who))
            return time_between(start, end);
    }
    return event_at(analysis, asked)->clock == CLOCK_WALL
               ? time_between(event_at(analysis, asked), event_at(analysis, answered))
               : NO_DURATION;
}

void requests_find(const Analysis *analysis, Id id, bool complete, Findings *findings)
{
    const Event *event = event_at(analysis, id);
    const Request *request = request_at(
        analysis,
        event->kind == EVENT_EXIT ? process_of(analysis, event->who)->exit_during : event->detail);
    Id asked = earlier(request->sent, request->received),
       answered = earlier(request->reply_sent, request->reply_received);
    findings->request = event_at(analysis, asked)->frame;
    if (!event->is_request && !event->is_reply) {
        *(event->kind == EVENT_EXIT ? &findings->exit_during : &findings->failed_request) =
            event_at(analysis, asked)->frame;
        return;
    }
    const Naming *server = naming_at(analysis, request->server);
    findings->is_request = event->is_request;
    findings->is_reply = event->is_reply;
    findings->is_first = id == (event->is_request ? asked : answered);
    findings->server = server->name   ? server->name
                       : server->text ? server->text
                                      : request->addressee;
    findings->request_tag = request->tag;
    findings->reply_time = reply_time(analysis, request);
    if (event->is_reply)
        findings->request_in = event_at(analysis, asked)->frame;
    else
        findings->reply_in = event_at(analysis, answered)->frame;
    if (complete || answered || request->down)
        findings->outcome = outcome_of(analysis, event->detail);
    findings->never_received =
        complete && findings->outcome == OUTCOME_LATE && !request->reply_received;
    if (request->caller_went_on &&
        (findings->outcome == OUTCOME_LATE || findings->outcome == OUTCOME_NO_REPLY))
        findings->guesses |= 1u << GUESS_TIMEOUT;
}
