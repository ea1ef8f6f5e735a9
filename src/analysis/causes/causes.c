/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/causes/cause_state.h"
#include "etf/term.h"

/* An origin is above another only where a receive stands before its send in the file. */
#define MOST_ORIGINS_FOLLOWED 64

/* This keeps the time for one question bounded, and ends a chain that leads round in a circle. */
#define MOST_STEPS_CHECKED 64

CauseTracker *causes_new(const Basics *basics, const MessageTracker *messages,
                         const TakeTracker *takes, const ExitTracker *exits,
                         const KillTracker *kills, const RequestTracker *requests,
                         const CallbackTracker *callbacks)
{
    CauseTracker *tracker = g_new(CauseTracker, 1);
    *tracker =
        (CauseTracker){ basics, messages, takes, exits, kills, requests, .callbacks = callbacks };
    return tracker;
}

static void forget_results(CauseTracker *tracker)
{
    tracker->settled = NO_EVENT;
    rows_clear(&tracker->causes);
    rows_clear(&tracker->arrivals);
    rows_clear(&tracker->workers);
    rows_clear(&tracker->timings);
    table_clear(&tracker->habits);
    table_clear(&tracker->fastest_replies);
}

void causes_free(CauseTracker *tracker)
{
    forget_results(tracker);
    rows_clear(&tracker->notes);
    rows_clear(&tracker->after_gap);
    rows_clear(&tracker->topics);
    rows_clear(&tracker->token_works);
    table_clear(&tracker->token_requests);
    g_free(tracker);
}

static void note_gap(CauseTracker *tracker, const Event *event)
{
    Notes *notes = edit_notes(tracker, event->process);
    EventId since =
        MAX(notes->latest_event, processes_birth(tracker->basics->processes, event->process));
    if (losses_since(tracker->basics->losses, since, event->who)) {
        *edit_after_gap(tracker, event->id) = true;
        tracker->first_after_gap = earlier_event(tracker->first_after_gap, event->id);
    }
    notes->latest_event = event->id;
}

static void note_exit(CauseTracker *tracker, const Event *event)
{
    Notes *notes = edit_notes(tracker, event->process);
    EtfTerm reason = event->seen->reason, error;
    TracePlace place;
    TraceFailedCall call;
    notes->handling = (uint8_t)trace_reason_handling(reason);
    notes->ended_itself = etf_is_atom(reason, "normal") ||
                          trace_reason_split(reason, &error, &place) ||
                          trace_reason_failed_call(reason, &call);
}

static void note_topic(CauseTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    EtfAtom atom;
    uint64_t hash = etf_leading_atom(message->body, &atom) ? etf_hash_atom(atom) : 0;
    *edit_topic(tracker, event->id) = (Topic)etf_mix(hash, message->kind);
}

void causes_track(CauseTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    if (seen->from_tracer && losses_since(tracker->basics->losses, NO_EVENT, NO_NAMING))
        note_gap(tracker, event);
    if (seen->action == ACTION_EXIT)
        note_exit(tracker, event);
    else if (seen->token.serial.start)
        cause_tokens_track(tracker, event);
    else if (seen->action == ACTION_RECEIVE && seen->content.parts)
        note_topic(tracker, event);
}

void causes_settle(CauseTracker *tracker, bool complete)
{
    EventId reviewed = messages_last_reviewed(tracker->messages);
    if (complete && reviewed != tracker->reviewed) {
        forget_results(tracker);
        tracker->reviewed = reviewed;
    }
    while (tracker->settled < event_log_latest(tracker->basics->log))
        cause_work_advance(tracker, ++tracker->settled);
}

EventId cause_step_of(const CauseTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    EventId receive = logged->action == ACTION_TAKE ? takes_receive(tracker->takes, event) : event;
    EventId send = messages_partner(tracker->messages, receive);
    switch (logged->action) {
    case ACTION_SEND:
    case ACTION_SIGNAL:
    case ACTION_EXIT:
        return event;
    case ACTION_RECEIVE:
    case ACTION_TAKE:
        if (logged->action == ACTION_RECEIVE && messages_is_timeout(tracker->messages, event))
            return NO_EVENT;
        return send ? send : receive ? receive : event;
    case ACTION_SPAWN:
        return processes_birth(
            tracker->basics->processes,
            process_named(tracker->basics, logged->inbound ? logged->who : logged->other));
    default:
        return requests_shown_in(tracker->requests, event).part == PART_REQUEST ||
                       (logged->action == ACTION_CALL &&
                        kills_shown_in(tracker->kills, event)->kind)
                   ? event
                   : NO_EVENT;
    }
}

const Cause *cause_behind(const CauseTracker *tracker, EventId event)
{
    const Cause *cause = cause_of(tracker, cause_step_of_work(tracker, event));
    return cause->is_withheld ? cause_of(tracker, NO_EVENT) : cause;
}

static FrameNumber frame_of(const CauseTracker *tracker, EventId event)
{
    return event_log_frame(tracker->basics->log, event);
}

FrameNumber causes_above(const CauseTracker *tracker, FrameNumber frame)
{
    return frame_of(
        tracker,
        cause_step_of_work(
            tracker, cause_behind(tracker, event_log_of_frame(tracker->basics->log, frame))->work));
}

FrameNumber causes_origin(const CauseTracker *tracker, FrameNumber frame)
{
    EventId event = event_log_of_frame(tracker->basics->log, frame), origin = NO_EVENT;
    for (int i = 0; i < MOST_ORIGINS_FOLLOWED && cause_behind(tracker, event)->origin; i++)
        event = origin = cause_step_of_work(tracker, cause_behind(tracker, event)->origin);
    return frame_of(tracker, origin);
}

FrameNumber causes_latest_work(const CauseTracker *tracker, ProcessId process, Guesses *guesses)
{
    const Worker *worker = worker_at(tracker, process);
    /* Without takes, it may have gone on to any message that has arrived. */
    *guesses = worker->guesses | (worker->has_takes ? 0 : guess_bit(GUESS_INFERRED));
    bool is_known = !worker->is_withheld && !worker->is_finished;
    return is_known ? frame_of(tracker, cause_step_of_work(tracker, worker->work)) : NO_FRAME;
}

uint32_t causes_topic(const CauseTracker *tracker, FrameNumber receive)
{
    return *topic_of(tracker, event_log_of_frame(tracker->basics->log, receive));
}

static FrameNumber frame_of_request(const CauseTracker *tracker, RequestId id)
{
    RequestFacts request = requests_describe(tracker->requests, id);
    return frame_of(tracker,
                    cause_step_of(tracker, request.sent ? request.sent : request.received));
}

/* The link leads to a receive only if the message has no send in the trace. One from another node
 * may have a send that the two clocks have kept from being paired with it. */
static bool may_have_unpaired_send(const CauseTracker *tracker, EventId receive)
{
    NamingId sender = messages_other_party(tracker->messages, receive);
    TraceMessageKind kind = messages_kind(tracker->messages, receive);
    return messages_is_full_receive(tracker->messages, receive) && kind != MESSAGE_DOWN &&
           kind != MESSAGE_EXIT && !messages_partner(tracker->messages, receive) &&
           messages_shows_sends(tracker->messages, process_named(tracker->basics, sender)) &&
           namings_system(tracker->basics->namings, sender) != system_of(tracker->basics, receive);
}

/* The link leads to the send that the work's receive is paired with, which may be in doubt too. */
static Guesses guesses_about(const CauseTracker *tracker, const Cause *cause)
{
    MessageFindings message;
    TakeFindings take;
    bool is_complete = tracker->reviewed != NO_EVENT;
    bool is_in_doubt = event_log_at(tracker->basics->log, cause->work)->action == ACTION_RECEIVE &&
                       ((messages_partner(tracker->messages, cause->work) &&
                         messages_find(tracker->messages, cause->work, is_complete, &message)) ||
                        takes_find(tracker->takes, cause->work, is_complete, &take));
    is_in_doubt |= may_have_unpaired_send(tracker, cause->work);
    return cause->guesses | (is_in_doubt ? guess_bit(GUESS_WHICH_MESSAGE) : 0);
}

static bool is_action(const CauseTracker *tracker, EventId event)
{
    TraceAction action = event_log_at(tracker->basics->log, event)->action;
    if (action == ACTION_RECEIVE) /* the only record that a write to a port has */
        return messages_kind(tracker->messages, event) == MESSAGE_PORT_COMMAND &&
               !messages_partner(tracker->messages, event);
    return action == ACTION_SEND || action == ACTION_SPAWN || action == ACTION_CALL ||
           action == ACTION_RETURN || action == ACTION_RAISE || action == ACTION_RESUME ||
           action == ACTION_LOG || action == ACTION_WRITE || action == ACTION_SIGNAL ||
           action == ACTION_END_TABLE || action == ACTION_TELEMETRY || action == ACTION_READ ||
           action == ACTION_SHOW_STATE || action == ACTION_EXIT;
}

/* An exit or a kill comes over a process, and is no work of its own. */
static bool is_work(const CauseTracker *tracker, EventId cause)
{
    return cause && event_log_at(tracker->basics->log, cause)->action != ACTION_EXIT &&
           !kills_shown_in(tracker->kills, cause)->kind;
}

CauseFindings causes_find(const CauseTracker *tracker, FrameNumber frame)
{
    EventId event = event_log_of_frame(tracker->basics->log, frame);
    const Cause *cause = cause_behind(tracker, event);
    Membership membership = requests_shown_in(tracker->requests, event);
    CauseFindings found = {
        .step = frame_of(tracker, cause_step_of(tracker, event)),
        .above = frame_of(tracker, cause_step_of_work(tracker, cause->work)),
        .is_own_work = is_work(tracker, cause->work) && is_action(tracker, event),
        .guesses = guesses_about(tracker, cause),
    };
    if (membership.part == PART_REPLY &&
        frame_of_request(tracker, membership.request) != found.above)
        found.deferred_request = frame_of_request(tracker, membership.request);
    return found;
}

bool causes_have_guesses_above(const CauseTracker *tracker, FrameNumber frame)
{
    for (int steps = 0; frame && steps < MOST_STEPS_CHECKED; steps++) {
        CauseFindings cause = causes_find(tracker, frame);
        if (cause.above && cause.guesses)
            return true;
        frame = cause.above;
    }
    return frame != NO_FRAME;
}

/* A frame shows one request, and hindsight can make that another than the one which was listed. */
static FrameNumber first_shown(const CauseTracker *tracker, RequestId id)
{
    while (id && cause_request_in(tracker, frame_of_request(tracker, id)) != id)
        id = timing_of(tracker, id)->next_made;
    return frame_of_request(tracker, id);
}

FrameNumber causes_first_made(const CauseTracker *tracker, FrameNumber request)
{
    return first_shown(tracker, timing_of(tracker, cause_request_in(tracker, request))->first_made);
}

FrameNumber causes_next_made(const CauseTracker *tracker, FrameNumber made)
{
    return first_shown(tracker, timing_of(tracker, cause_request_in(tracker, made))->next_made);
}
