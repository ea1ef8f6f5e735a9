/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/requests.h"

#include "analysis/backlog.h"
#include "analysis/table.h"
#include "etf/term.h"
#include "event/reason.h"
#include "event/spelling.h"
#include "syntax/escape.h"

/* Two messages with the same reference in their tags belong together only if this is equal too. */
typedef struct {
    bool is_io;
    bool is_wrapped; /* the tag is more than the bare reference */
} TagForm;

typedef struct {
    EventId sent, received;
    EventId reply_sent, reply_received;
    EventId timeout; /* the caller's, while it was waiting for this request */
    EventId down;    /* a DOWN in place of the reply, or the send itself if the server was dead */
    NamingId caller;
    NamingId server;          /* the process that it reached first */
    NamingId handler;         /* the server, or where the server forwarded it */
    RequestId awaited_before; /* what the caller was waiting for when it sent this one */
    TagForm tag_form;
    bool replies_to_alias; /* a caller that gives up closes its alias, which stops a late reply */
    bool caller_went_on;   /* the caller sent something else before it timed out */
    const char *tag;
    const char *addressee; /* the name that it was sent to, if the trace does not say whose it is */
} Request;

typedef struct {
    RequestId request;
    RequestPart part;
} Membership;

/* A process as a caller and as a server. */
typedef struct {
    RequestId awaited;      /* the latest of its own requests that may still be open */
    RequestId died_serving; /* the request that it was serving when it exited */
    bool died_serving_is_guess;
} Participant;

struct RequestTracker {
    const EventLog *log;
    NodeTracker *nodes;
    const Namings *namings;
    const LossTracker *losses;
    ProcessTracker *processes;
    const MessageTracker *messages;

    Rows requests;
    Rows memberships;
    Rows participants;
    Table by_tag;
    Backlog backlog;
    GStringChunk *texts;
    bool has_plain_tags; /* some request has had a tag without a reference */
};

ROW_ACCESSORS(RequestTracker, requests, RequestId, Request, request_at, edit_request);
ROW_ACCESSORS(RequestTracker, memberships, EventId, Membership, membership_of, edit_membership);
ROW_ACCESSORS(RequestTracker, participants, ProcessId, Participant, participant_at,
              edit_participant);

RequestTracker *requests_new(const EventLog *log, NodeTracker *nodes, const Namings *namings,
                             const LossTracker *losses, ProcessTracker *processes,
                             const MessageTracker *messages)
{
    RequestTracker *tracker = g_new(RequestTracker, 1);
    *tracker = (RequestTracker){ log, nodes, namings, losses, processes, .messages = messages };
    tracker->texts = g_string_chunk_new(1 << 12);
    return tracker;
}

void requests_free(RequestTracker *tracker)
{
    rows_clear(&tracker->requests);
    rows_clear(&tracker->memberships);
    rows_clear(&tracker->participants);
    table_clear(&tracker->by_tag);
    backlog_clear(&tracker->backlog);
    g_string_chunk_free(tracker->texts);
    g_free(tracker);
}

static ProcessId process_of(const RequestTracker *tracker, NamingId naming)
{
    return namings_process(tracker->namings, naming);
}

static EventId first_request_record(const Request *request)
{
    return earlier_event(request->sent, request->received);
}

static EventId first_reply_record(const Request *request)
{
    return earlier_event(request->reply_sent, request->reply_received);
}

static bool has_reply(const Request *request)
{
    return first_reply_record(request) != NO_EVENT;
}

/* Recognising a message. */

/* The key is the tag's reference and not the whole tag, so that a DOWN finds the request too. */
static uint64_t key_of_reference_tag(RequestTracker *tracker, const TraceMessage *message)
{
    uint64_t key = nodes_hash_term(tracker->nodes, message->monitor, NULL);
    return message->qualifier.start
               ? etf_mix(key, nodes_hash_term(tracker->nodes, message->qualifier, NULL))
               : key;
}

/* A call that is written by hand can have any tag. That is unique to its caller at best, and any
 * pair that goes to the caller may be the reply. 0 if this message can be neither. */
static uint64_t key_of_plain_tag(RequestTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    EtfTerm tag = message->tag, pair[2];
    NamingId caller = event->seen->inbound ? event->who : event->other;
    if (trace_is_request(message->kind)) {
        tracker->has_plain_tags = true;
        caller = processes_identify(tracker->processes, message->process);
    } else if (tracker->has_plain_tags && etf_tuple(event->seen->content.term, pair, 2)) {
        tag = pair[0];
    } else {
        return 0;
    }
    return etf_mix(nodes_hash_term(tracker->nodes, tag, NULL), process_of(tracker, caller));
}

static TagForm tag_form_of(const TraceMessage *message)
{
    if (!message->monitor.start)
        return (TagForm){ 0 };
    return (TagForm){ .is_io = message->kind == MESSAGE_IO || message->kind == MESSAGE_IO_REPLY,
                      .is_wrapped = message->tag.start != message->monitor.start };
}

static bool has_tag_form(const Request *request, const TraceMessage *message)
{
    TagForm form = tag_form_of(message);
    return request->tag_form.is_io == form.is_io && request->tag_form.is_wrapped == form.is_wrapped;
}

static const char *spell_tag(RequestTracker *tracker, EtfTerm body)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    EtfAtom tag;
    if (!etf_leading_atom(body, &tag))
        return NULL;
    etf_add_name(&text, tag);
    return g_string_chunk_insert_const(tracker->texts, text_string(&text));
}

static RequestId open_request(RequestTracker *tracker, const TraceMessage *message, uint64_t key)
{
    RequestId id = rows_new_id(&tracker->requests);
    *edit_request(tracker, id) = (Request){
        .caller = processes_identify(tracker->processes, message->process),
        .tag_form = tag_form_of(message),
        .replies_to_alias = message->alias.start != NULL,
        .tag = spell_tag(tracker, message->body),
    };
    table_set(&tracker->by_tag, key, id);
    return id;
}

/* Whether the caller is using the tag of an answered request for a new one. The other records
 * with a known tag are the same request, arriving or being forwarded. */
static bool reuses_tag(const RequestTracker *tracker, const Event *event, const Request *known)
{
    bool has_plain_tag = !event->seen->content.parts->monitor.start;
    bool repeated = event->seen->action == ACTION_SEND
                        ? known->sent && process_of(tracker, known->caller) == event->process
                        : known->received && has_plain_tag;
    return repeated && has_reply(known);
}

static bool can_be_reply(const Event *event, const Request *request)
{
    const TraceMessage *message = event->seen->content.parts;
    if (message->monitor.start)
        return trace_is_reply(message->kind);
    return event->seen->action == ACTION_SEND ? !has_reply(request) : !request->reply_received;
}

static MessageHint hint_for_reply(const RequestTracker *tracker, const Event *event,
                                  const Request *request)
{
    MessageHint hint = { .is_unique = true };
    if (event->seen->action == ACTION_RECEIVE) {
        hint.other_party = request->handler;
        hint.is_guess = request->handler != NO_NAMING;
    } else if (etf_is(event->seen->other, ETF_REF)) {
        hint.other_party = namings_current(tracker->namings, process_of(tracker, request->caller));
    }
    return hint;
}

MessageHint requests_recognise(RequestTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    MessageHint hint = { 0 };
    if (!message)
        return hint;
    uint64_t key = message->monitor.start ? key_of_reference_tag(tracker, message)
                                          : key_of_plain_tag(tracker, event);
    RequestId id = key ? table_get(&tracker->by_tag, key) : NO_REQUEST;
    const Request *known = request_at(tracker, id);
    bool fits = id && has_tag_form(known, message);
    bool receiving = event->seen->action == ACTION_RECEIVE;

    if (trace_is_request(message->kind)) {
        if (!fits || reuses_tag(tracker, event, known))
            id = open_request(tracker, message, key);
        *edit_membership(tracker, event->id) = (Membership){ id, PART_REQUEST };
        hint.other_party = receiving ? request_at(tracker, id)->caller : NO_NAMING;
    } else if (fits && can_be_reply(event, known)) {
        *edit_membership(tracker, event->id) = (Membership){ id, PART_REPLY };
        hint = hint_for_reply(tracker, event, known);
    } else if (id && message->kind == MESSAGE_DOWN && receiving && !has_reply(known)) {
        *edit_membership(tracker, event->id) = (Membership){ id, PART_DOWN };
        edit_request(tracker, id)->down = event->id;
    }
    return hint;
}

/* Following a request. */

/* A timeout does not say what it ends. It is credited to the caller's latest open request. */
static void follow_caller(RequestTracker *tracker, const Event *event)
{
    RequestId id = participant_at(tracker, event->process)->awaited;
    if (!id)
        return;
    /* A caller with several requests under way goes back to waiting for the one before. */
    while (request_at(tracker, id)->reply_received || request_at(tracker, id)->down)
        id = request_at(tracker, id)->awaited_before;
    edit_participant(tracker, event->process)->awaited = id;
    if (!id || request_at(tracker, id)->timeout)
        return;
    if (event->seen->action == ACTION_SEND)
        edit_request(tracker, id)->caller_went_on = true;
    else if (messages_is_timeout(tracker->messages, event->id))
        edit_request(tracker, id)->timeout = event->id;
}

/* Notes the first process that the request reaches, and each that it is forwarded to. */
static void follow_server(RequestTracker *tracker, const Event *event, RequestId id)
{
    Request *request = edit_request(tracker, id);
    NamingId recipient = messages_recipient(tracker->messages, event->id);
    bool is_forwarded = event->seen->action == ACTION_SEND &&
                        process_of(tracker, request->handler) == event->process &&
                        process_of(tracker, recipient) != event->process;
    if (!recipient || has_reply(request) || (request->server && !is_forwarded))
        return;
    backlog_pass(&tracker->backlog, id);
    request->handler = recipient;
    if (!is_forwarded)
        request->server = recipient;
    /* A suspended server answers sys and nobody else, so such a reply says nothing of the others.
     */
    if (event->seen->content.parts->kind != MESSAGE_SYSTEM)
        backlog_add(&tracker->backlog, process_of(tracker, recipient), id);
}

static void track_first_send(RequestTracker *tracker, const Event *event, RequestId id)
{
    Request *request = edit_request(tracker, id);
    request->sent = event->id;
    if (event->seen->content.to_dead)
        request->down = event->id;

    /* io waits for ever, so a timeout in the meantime is a timer's message. */
    if (process_of(tracker, request->caller) == event->process && !request->tag_form.is_io) {
        Participant *caller = edit_participant(tracker, event->process);
        if (!request_at(tracker, caller->awaited)->timeout)
            request->awaited_before = caller->awaited;
        assert(request->awaited_before != id);
        caller->awaited = id;
    }
    if (!messages_recipient(tracker->messages, event->id)) {
        TEXT_ON_STACK(text, ETF_NAME_SIZE);
        trace_add_party(&text, event->seen->other);
        request->addressee = g_string_chunk_insert_const(tracker->texts, text_string(&text));
    }
}

static void track_request(RequestTracker *tracker, const Event *event, RequestId id)
{
    Request *request = edit_request(tracker, id);
    follow_server(tracker, event, id);
    if (event->seen->action == ACTION_RECEIVE)
        request->received = earlier_event(request->received, event->id);
    else if (!request->sent)
        track_first_send(tracker, event, id);
}

static void track_reply(RequestTracker *tracker, const Event *event, RequestId id)
{
    Request *request = edit_request(tracker, id);
    if (event->seen->action == ACTION_RECEIVE)
        request->reply_received = earlier_event(request->reply_received, event->id);
    else
        request->reply_sent = earlier_event(request->reply_sent, event->id);
    backlog_pass(&tracker->backlog, id);
}

/* Whether the trace would have a record of a reply, had there been one. */
static bool would_show_reply(const RequestTracker *tracker, const Request *request)
{
    return messages_shows_sends(tracker->messages, process_of(tracker, request->handler)) ||
           messages_shows_receives(tracker->messages, process_of(tracker, request->caller));
}

/* Whether events of either party may be missing after `since`. */
static bool has_gap_since(const RequestTracker *tracker, const Request *request, EventId since)
{
    return losses_since(tracker->losses, since, request->caller) ||
           losses_since(tracker->losses, since, request->handler);
}

/* The request that a server has most likely reached. */
static RequestId being_served(const RequestTracker *tracker, ProcessId server)
{
    RequestId id = backlog_oldest(&tracker->backlog, server);
    /* Where no reply would show, all but the newest have most likely had one. */
    if (!would_show_reply(tracker, request_at(tracker, id)))
        return backlog_newest(&tracker->backlog, server);
    /* A request whose caller has given up has most likely been put aside. */
    while (request_at(tracker, id)->timeout && backlog_next(&tracker->backlog, id))
        id = backlog_next(&tracker->backlog, id);
    return id;
}

static void track_exit(RequestTracker *tracker, const Event *event)
{
    EtfTerm reason = event->seen->reason;
    RequestId id = being_served(tracker, event->process);
    if (!id || trace_reason_passes_through(reason, "handle_cast") ||
        trace_reason_passes_through(reason, "handle_info"))
        return;
    const Request *request = request_at(tracker, id);
    bool reply_would_show = would_show_reply(tracker, request);
    if (!reply_would_show && !trace_is_abnormal(reason))
        return;

    bool is_only_one = backlog_oldest(&tracker->backlog, event->process) ==
                       backlog_newest(&tracker->backlog, event->process);
    Participant *server = edit_participant(tracker, event->process);
    server->died_serving = id;
    server->died_serving_is_guess =
        !reply_would_show || request->timeout || !is_only_one ||
        has_gap_since(tracker, request, MAX(request->sent, request->received));
    *edit_membership(tracker, event->id) = (Membership){ id, PART_SERVER_EXIT };
}

void requests_track(RequestTracker *tracker, const Event *event)
{
    if (event->seen->action == ACTION_EXIT)
        track_exit(tracker, event);
    if (!event->seen->content.parts)
        return;
    Membership membership = *membership_of(tracker, event->id);
    follow_caller(tracker, event);
    if (membership.part == PART_REQUEST)
        track_request(tracker, event, membership.request);
    else if (membership.part == PART_REPLY)
        track_reply(tracker, event, membership.request);
}

/* Judging a request. */

static SystemId system_of(const RequestTracker *tracker, EventId event)
{
    return namings_system(tracker->namings, event_log_at(tracker->log, event)->who);
}

static bool is_late(const RequestTracker *tracker, const Request *request)
{
    if (!request->timeout)
        return false;
    /* A reply that came through an alias was still awaited, so the timeout was something else. */
    if (request->reply_received)
        return !request->replies_to_alias;
    /* Two nodes' clocks give no order. But the caller timed out, and it never got the reply. */
    bool is_remote = namings_system(tracker->namings, request->caller) !=
                     system_of(tracker, request->reply_sent);
    return request->timeout < request->reply_sent ||
           (is_remote && !losses_since(tracker->losses, request->sent, request->caller));
}

static Outcome outcome_of(const RequestTracker *tracker, RequestId id)
{
    const Request *request = request_at(tracker, id);
    if (has_reply(request))
        return is_late(tracker, request) ? OUTCOME_LATE : OUTCOME_ANSWERED;
    if (request->down && !request->timeout)
        return OUTCOME_SERVER_DIED;
    if (has_gap_since(tracker, request, first_request_record(request)))
        return OUTCOME_UNKNOWN;

    ProcessId server = process_of(tracker, request->handler);
    EventId exit = processes_exit(tracker->processes, server);
    bool reply_would_show = would_show_reply(tracker, request);
    bool died = exit && (reply_would_show || participant_at(tracker, server)->died_serving == id);
    /* A caller that had given up was not failed by a death that came later. */
    if (request->down || (died && (!request->timeout || exit < request->timeout)))
        return OUTCOME_SERVER_DIED;
    if (request->timeout)
        return messages_shows_sends(tracker->messages, server) ? OUTCOME_NO_REPLY : OUTCOME_UNKNOWN;
    return reply_would_show ? OUTCOME_PENDING : OUTCOME_UNKNOWN;
}

static bool share_clock(const RequestTracker *tracker, EventId one, EventId other)
{
    TraceClock clock = event_log_at(tracker->log, one)->clock;
    return clock != CLOCK_NONE && clock != CLOCK_CPU &&
           clock == event_log_at(tracker->log, other)->clock &&
           system_of(tracker, one) == system_of(tracker, other);
}

/* Two nodes' clocks differ, so both ends are taken from one node where the trace allows. */
static int64_t reply_time(const RequestTracker *tracker, const Request *request)
{
    EventId asked = first_request_record(request), answered = first_reply_record(request);
    const struct {
        EventId start, end;
    } choices[] = { { asked, answered },
                    { request->sent, request->reply_received },
                    { request->received, request->reply_sent } };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (share_clock(tracker, choices[i].start, choices[i].end))
            return event_log_time_between(tracker->log, choices[i].start, choices[i].end);
    }
    return event_log_at(tracker->log, asked)->clock == CLOCK_WALL
               ? event_log_time_between(tracker->log, asked, answered)
               : NO_DURATION;
}

static const char *spell_server(const RequestTracker *tracker, const Request *request)
{
    Party server = namings_party(tracker->namings, request->server);
    if (server.name)
        return server.name;
    return server.text ? server.text : request->addressee;
}

Guesses requests_find(const RequestTracker *tracker, EventId event, bool complete,
                      RequestFindings *found)
{
    Membership membership = *membership_of(tracker, event);
    *found = (RequestFindings){ .part = membership.part, .reply_time = NO_DURATION };
    if (membership.part == PART_NONE)
        return 0;
    const Request *request = request_at(tracker, membership.request);
    EventId asked = first_request_record(request), answered = first_reply_record(request);
    found->request_in = event_log_frame(tracker->log, asked);
    if (membership.part == PART_DOWN)
        return 0;
    if (membership.part == PART_SERVER_EXIT) {
        const Participant *server = participant_at(tracker, process_of(tracker, request->handler));
        return server->died_serving_is_guess ? guess_bit(GUESS_SERVED) : 0;
    }

    found->reply_in = event_log_frame(tracker->log, answered);
    found->is_first_record = event == (membership.part == PART_REQUEST ? asked : answered);
    found->reply_time = reply_time(tracker, request);
    found->server = spell_server(tracker, request);
    found->tag = request->tag;
    if (complete || answered || request->down)
        found->outcome = outcome_of(tracker, membership.request);
    found->never_received = complete && found->outcome == OUTCOME_LATE && !request->reply_received;
    bool rests_on_timeout = found->outcome == OUTCOME_LATE || found->outcome == OUTCOME_NO_REPLY;
    return rests_on_timeout && request->caller_went_on ? guess_bit(GUESS_TIMEOUT) : 0;
}
