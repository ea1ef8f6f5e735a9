/* An outcome is what the caller experienced, which may differ from what the server did.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/requests/request_state.h"

static bool is_late(const RequestTracker *tracker, const Request *request)
{
    if (!request->timeout)
        return false;
    if (request->reply_received)
        return !request->refuses_late_reply;
    /* The caller timed out and never got the reply, though that may have been sent in time. */
    bool is_local = namings_system(tracker->basics->namings, request->caller) ==
                    system_of(tracker->basics, request->reply_sent);
    return (is_local && request->timeout < request->reply_sent) ||
           (!losses_may_be_anywhere(tracker->basics->losses) &&
            !losses_since(tracker->basics->losses, first_request_record(request), request->caller));
}

/* The caller's monitor fires at the server's death, whoever replies for it afterwards. */
static bool died_before_reply(const RequestTracker *tracker, const Request *request)
{
    EventId exit =
        processes_exit(tracker->basics->processes, process_named(tracker->basics, request->server));
    return request->protocol == PROTOCOL_GEN && exit && exit < request->reply_sent &&
           !request->reply_received && !request->timeout &&
           system_of(tracker->basics, exit) == system_of(tracker->basics, request->reply_sent);
}

/* A process that is traced from its birth has the flags of its parent. */
static bool would_show_send(const RequestTracker *tracker, ProcessId server)
{
    ProcessId parent =
        process_named(tracker->basics, processes_parent(tracker->basics->processes, server));
    return messages_shows_sends(tracker->messages, server) ||
           (messages_shows_receives(tracker->messages, server) &&
            messages_shows_sends(tracker->messages, parent));
}

static bool would_show_receive(const RequestTracker *tracker, ProcessId caller)
{
    ProcessId parent =
        process_named(tracker->basics, processes_parent(tracker->basics->processes, caller));
    return messages_shows_receives(tracker->messages, caller) ||
           (messages_shows_sends(tracker->messages, caller) &&
            messages_shows_receives(tracker->messages, parent));
}

/* Whether a server may have dealt with a request that shows no reply. It can hand one to
 * an untraced process, whose reply would show only in the trace of the caller. */
static bool may_have_unseen_reply(const RequestTracker *tracker, const Request *request)
{
    ProcessId server = process_named(tracker->basics, request->handler);
    const Participant *participant = participant_at(tracker, server);
    EventId arrival = request_arrival(request);
    bool never_arrived = !request->received && messages_shows_receives(tracker->messages, server);
    if (request->protocol == PROTOCOL_RPC || request->is_task || never_arrived ||
        messages_shows_receives(tracker->messages,
                                process_named(tracker->basics, request->caller)) ||
        (participant->unfinished_from && participant->unfinished_from <= arrival))
        return false;
    return !would_show_send(tracker, server) || participant->latest_spawn > arrival ||
           messages_latest_send(tracker->messages, server) > arrival;
}

/* A death is no reason to suspect such a request if it was orderly, or if the server had gone on to
 * answer later ones. */
static bool has_likely_unseen_reply(const RequestTracker *tracker, const Request *request)
{
    const Participant *server =
        participant_at(tracker, process_named(tracker->basics, request->handler));
    return may_have_unseen_reply(tracker, request) &&
           (!server->has_abnormal_exit || server->passed_until > request_arrival(request));
}

static Outcome outcome_without_reply(const RequestTracker *tracker, RequestId id)
{
    const Request *request = request_at(tracker, id);
    if (losses_may_be_anywhere(tracker->basics->losses) ||
        request_has_gap_since(tracker, request, first_request_record(request)))
        return OUTCOME_UNKNOWN;

    ProcessId server = process_named(tracker->basics, request->handler);
    EventId exit = processes_exit(tracker->basics->processes, server);
    bool is_rpc = request->protocol == PROTOCOL_RPC;
    bool reply_would_show = is_rpc ? request->received : request_would_show_reply(tracker, request);
    bool died = exit && (reply_would_show || participant_at(tracker, server)->died_serving == id);
    /* A caller that had given up was not failed by a death that came later. */
    if (died && (!request->timeout || exit < request->timeout))
        return has_likely_unseen_reply(tracker, request) ? OUTCOME_UNKNOWN : OUTCOME_SERVER_DIED;
    if (request->timeout)
        return (is_rpc ? reply_would_show : would_show_send(tracker, server)) ? OUTCOME_NO_REPLY
                                                                              : OUTCOME_UNKNOWN;
    /* A server that hangs has sent nothing, and a new caller has yet to receive anything. */
    reply_would_show |=
        !is_rpc && would_show_receive(tracker, process_named(tracker->basics, request->caller));
    return reply_would_show && !losses_hide_the_end(tracker->basics->losses) ? OUTCOME_PENDING
                                                                             : OUTCOME_UNKNOWN;
}

/* Whether the caller exited as one does whose call has failed, which Task.await does on a timeout.
 */
static bool has_lost_caller(const RequestTracker *tracker, const Request *request)
{
    return participant_at(tracker, process_named(tracker->basics, request->caller))
        ->has_failed_call;
}

static Outcome outcome_of(const RequestTracker *tracker, RequestId id)
{
    const Request *request = request_at(tracker, id);
    if (request->is_unheeded)
        return OUTCOME_CANCELLED;
    if (request->ending == ENDING_CONNECTION_LOST)
        return OUTCOME_CONNECTION_LOST;
    if (request->ending == ENDING_WORKER_STOPPED && !request->reply_received)
        return request->timeout ? OUTCOME_NO_REPLY : OUTCOME_CANCELLED;
    if (request->was_ignored && !request->reply_received && !request->ending &&
        !has_lost_caller(tracker, request))
        return OUTCOME_CANCELLED;
    if (request->ending == ENDING_SERVER_DIED || died_before_reply(tracker, request))
        return OUTCOME_SERVER_DIED;
    if (has_reply(request))
        return is_late(tracker, request) ? OUTCOME_LATE : OUTCOME_ANSWERED;
    return outcome_without_reply(tracker, id);
}

static bool share_clock(const RequestTracker *tracker, EventId one, EventId other)
{
    TraceClock clock = event_log_at(tracker->basics->log, one)->clock;
    return clock != CLOCK_NONE && clock != CLOCK_CPU &&
           clock == event_log_at(tracker->basics->log, other)->clock &&
           system_of(tracker->basics, one) == system_of(tracker->basics, other);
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
            return event_log_time_between(tracker->basics->log, choices[i].start, choices[i].end);
    }
    return event_log_at(tracker->basics->log, asked)->clock == CLOCK_WALL
               ? event_log_time_between(tracker->basics->log, asked, answered)
               : NO_DURATION;
}

static const char *spell_server(const RequestTracker *tracker, const Request *request)
{
    Party server = namings_party(tracker->basics->namings, request->server);
    if (server.name)
        return server.name;
    return server.text ? server.text : request->addressee;
}

static Guesses guesses_about(const RequestTracker *tracker, const Request *request, Outcome outcome)
{
    bool rests_on_timeout = outcome == OUTCOME_LATE || outcome == OUTCOME_NO_REPLY;
    bool crosses_nodes =
        has_reply(request) && namings_system(tracker->basics->namings, request->caller) !=
                                  namings_system(tracker->basics->namings, request->server);
    Guesses guesses = 0;
    if (rests_on_timeout && request->caller_went_on)
        guesses |= guess_bit(GUESS_TIMEOUT);
    if (rests_on_timeout && request->protocol == PROTOCOL_UNKNOWN)
        guesses |= guess_bit(GUESS_PAUSE);
    if (outcome == OUTCOME_NO_REPLY && request->ending == ENDING_WORKER_STOPPED &&
        !request->has_wrapped_tag && !has_lost_caller(tracker, request))
        guesses |= guess_bit(GUESS_SLEEP);
    if (outcome == OUTCOME_SERVER_DIED && has_reply(request) && !request->ending)
        guesses |= guess_bit(GUESS_REPLY_AFTER_DEATH);
    if (outcome == OUTCOME_SERVER_DIED && !has_reply(request) && !request->ending &&
        may_have_unseen_reply(tracker, request))
        guesses |= guess_bit(GUESS_UNSEEN_REPLY);
    if (outcome == OUTCOME_PENDING && may_have_unseen_reply(tracker, request) &&
        !would_show_receive(tracker, process_named(tracker->basics, request->caller)))
        guesses |= guess_bit(GUESS_UNSEEN_REPLY);
    if (request->lacks_return_address)
        guesses |= guess_bit(GUESS_NO_RETURN_ADDRESS);
    if (trace_is_untagged(request->protocol) && request->server && crosses_nodes)
        guesses |= guess_bit(GUESS_UNTAGGED_REPLY);
    return guesses;
}

Membership requests_of_event(const RequestTracker *tracker, EventId event)
{
    Membership membership = *membership_of(tracker, event);
    Membership taken = *membership_of(tracker, takes_receive(tracker->takes, event));
    if (taken.part == PART_REQUEST)
        membership = (Membership){ taken.request, PART_TAKEN };
    return request_at(tracker, membership.request)->is_withdrawn ? (Membership){ 0 } : membership;
}

static bool is_first_record(const RequestTracker *tracker, EventId event, Membership membership)
{
    const Request *request = request_at(tracker, membership.request);
    const Work *work = &work_row_at(tracker, membership.request)->noted;
    return event && !request->is_withdrawn &&
           (event == first_request_record(request) || event == first_reply_record(request) ||
            event == work->failure || event == work->failure_end);
}

bool requests_is_first_record(const RequestTracker *tracker, EventId event)
{
    return is_first_record(tracker, event, *membership_of(tracker, event)) ||
           is_first_record(tracker, event, *work_membership_of(tracker, event));
}

RequestFacts requests_describe(const RequestTracker *tracker, RequestId id)
{
    const Request *request = request_at(tracker, id);
    bool is_plain_call = !request->kind && request->protocol == PROTOCOL_GEN && !request->is_task &&
                         !request->refuses_late_reply;
    return (RequestFacts){
        .sent = request->sent,
        .received = request->received,
        .reply_sent = request->reply_sent,
        .reply_received = request->reply_received,
        .timeout = request->timeout,
        .was_answered_in_time = request->reply_received && request->refuses_late_reply,
        .caller = process_named(tracker->basics, request->caller),
        .server = process_named(tracker->basics, request->server),
        .tag = request->tag,
        .kind = request->kind,
        .is_synchronous = request->kind && work_row_at(tracker, id)->noted.is_synchronous,
        .is_made = request->kind && work_row_at(tracker, id)->noted.is_made,
        .blocks_caller = id && (request->waits_for_ever || is_plain_call),
    };
}

/* A write over TLS is also a call. If that call went wrong, it says more than what was written. */
static Membership membership_to_tell(const RequestTracker *tracker, EventId event, bool complete)
{
    Membership shown = requests_shown_in(tracker, event);
    Membership work = *work_membership_of(tracker, event);
    /* Of several responses that count as one, the one that fails need not be the last. */
    if ((shown.part == PART_REQUEST || shown.part == PART_REPLY) && work.request &&
        work_row_at(tracker, work.request)->noted.failure == event &&
        !request_at(tracker, work.request)->is_withdrawn)
        shown = work;
    if (!complete || !request_at(tracker, shown.request)->kind)
        return shown;
    Membership message = requests_of_event(tracker, event);
    Outcome outcome = message.request ? outcome_of(tracker, message.request) : OUTCOME_ANSWERED;
    return outcome == OUTCOME_ANSWERED || outcome == OUTCOME_UNKNOWN ? shown : message;
}

Guesses requests_find(const RequestTracker *tracker, EventId event, bool complete,
                      RequestFindings *found)
{
    static const char *const no_details[DETAIL_COUNT];
    Membership membership = membership_to_tell(tracker, event, complete);
    const Request *request = request_at(tracker, membership.request);
    *found = (RequestFindings){ .reply_time = NO_DURATION, .work.details = no_details };
    if (membership.part == PART_NONE)
        return 0;
    EventId asked = first_request_record(request), answered = first_reply_record(request);
    found->part = membership.part;
    found->request_in = event_log_frame(tracker->basics->log, asked);
    found->kind = request->kind;
    found->name = request->tag;
    bool is_end = membership.part == PART_REQUEST || membership.part == PART_REPLY;
    if (is_end) {
        found->reply_in = event_log_frame(tracker->basics->log, answered);
        found->is_first_record = event == (membership.part == PART_REQUEST ? asked : answered);
        found->reply_time = reply_time(tracker, request);
    }
    if (request->kind) {
        request_work_find(tracker, membership.request, complete, found);
        return 0;
    }
    if (membership.part == PART_SERVER_EXIT) {
        const Participant *server =
            participant_at(tracker, process_named(tracker->basics, request->handler));
        return server->died_serving_is_guess ? guess_bit(GUESS_SERVED) : 0;
    }
    if (!is_end)
        return 0;

    found->timeout_in = event_log_frame(tracker->basics->log, request->timeout);
    found->is_rpc = request->protocol == PROTOCOL_RPC;
    found->server_node = request->server
                             ? namings_party(tracker->basics->namings, request->server).node
                             : request->addressee_node;
    found->server = found->is_rpc ? found->server_node : spell_server(tracker, request);
    found->server_process = process_named(tracker->basics, request->server);
    found->tag = request->tag;
    if (complete || answered || request->ending)
        found->outcome = outcome_of(tracker, membership.request);
    if (found->outcome == OUTCOME_SERVER_DIED) {
        EventId exit = processes_exit(tracker->basics->processes, found->server_process);
        found->server_exit_in = event_log_frame(
            tracker->basics->log,
            exit ? exit
                 : processes_exit(tracker->basics->processes,
                                  process_named(tracker->basics, request->handler)));
    }
    found->never_received = complete && found->outcome == OUTCOME_LATE && !request->reply_received;
    return guesses_about(tracker, request, found->outcome);
}
