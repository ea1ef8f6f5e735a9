/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/causes/cause_state.h"

/* This bounds the time for one event, however many replies have each led to a further request. */
#define MOST_REPLIES_FOLLOWED 16

static EventId origin_above(const CauseTracker *tracker, EventId work)
{
    const Cause *above = cause_behind(tracker, work);
    return above->origin ? above->origin : work;
}

static void set_cause(CauseTracker *tracker, EventId event, EventId work, Guesses guesses)
{
    if (!work || !event)
        return;
    /* A send can stand after its receive in the file, so an origin may have gained one since. */
    EventId origin = origin_above(tracker, origin_above(tracker, work));
    *edit_cause(tracker, event) =
        (Cause){ work, origin, guesses_pack(guesses), .is_withheld = false };
}

static void attribute(CauseTracker *tracker, const Worker *worker, EventId event, Guesses guesses)
{
    Cause cause = cause_runs_blame(tracker, worker, guesses);
    set_cause(tracker, event, cause.work, cause.guesses);
    if (cause.work && cause.is_withheld && cause.guesses)
        edit_cause(tracker, event)->is_withheld = true;
}

static RequestId open_request_of(const CauseTracker *tracker, EventId work, EventId now)
{
    RequestId id = cause_request_of(tracker, work);
    EventId reply = requests_describe(tracker->requests, id).reply_sent;
    return reply && reply < now ? NO_REQUEST : id;
}

void cause_work_turn_to(CauseTracker *tracker, Worker *worker, EventId work, Guesses guesses,
                        EventId now)
{
    worker->work = work;
    worker->guesses = guesses;
    worker->serving = open_request_of(tracker, work, now);
    worker->is_pinned = worker->is_finished = worker->was_woken = worker->has_had_reply = false;
    worker->maybe_waking = NO_EVENT;
}

/* The request of the process's own that this receive answers or ends, or NO_REQUEST. */
static RequestId answered_by(const CauseTracker *tracker, EventId receive)
{
    Membership membership = requests_shown_in(tracker->requests, receive);
    bool is_rest = membership.part == PART_MORE && !cause_request_of(tracker, receive);
    return membership.part == PART_REPLY || membership.part == PART_DOWN || is_rest
               ? membership.request
               : NO_REQUEST;
}

static const Cause *cause_of_request(const CauseTracker *tracker, RequestId id)
{
    return cause_of(tracker, cause_step_of(tracker, requests_describe(tracker->requests, id).sent));
}

/* The request that some work is for, also if the work is the reply to one that was made for it. */
static RequestId served_through(const CauseTracker *tracker, EventId work, EventId now)
{
    for (int i = 0; i < MOST_REPLIES_FOLLOWED && answered_by(tracker, work); i++)
        work = cause_of_request(tracker, answered_by(tracker, work))->work;
    return open_request_of(tracker, work, now);
}

/* A reply that a behaviour takes was not waited for, and is work like any other message. Its time
 * still counts for the request that it was asked for. Without takes, a reply is taken to resume the
 * work that asked for it. */
void cause_work_begin(CauseTracker *tracker, Worker *worker, Choice choice, Guesses guesses,
                      EventId now)
{
    const Cause *asker = cause_of_request(tracker, answered_by(tracker, choice.reached));
    worker->is_withheld = choice.is_unlikely;
    if (asker->work && (worker->has_takes || choice.is_shown)) {
        cause_work_turn_to(tracker, worker, choice.reached, guesses, now);
        worker->serving = served_through(tracker, asker->work, now);
        cause_times_step(tracker, worker, now, ENDED_BY_REPLY);
    } else if (asker->work) {
        cause_work_turn_to(tracker, worker, asker->work, guesses | asker->guesses, now);
        worker->is_withheld |= asker->is_withheld;
        worker->has_had_reply = true;
        cause_times_step(tracker, worker, now, ENDED_BY_REPLY);
    } else {
        cause_work_turn_to(tracker, worker, choice.reached, guesses, now);
        cause_times_begin(tracker, worker, now, choice.skipped);
    }
}

static void take(CauseTracker *tracker, Worker *worker, EventId event)
{
    EventId receive = takes_receive(tracker->takes, event);
    cause_times_before_take(tracker, worker, event);
    worker->has_takes = true;
    worker->run = NO_EVENT;
    cause_choice_forget(worker);
    /* A gap may have swallowed the message's other records, or the request that it answers. */
    bool is_orphan = !receive || (trace_is_reply(messages_kind(tracker->messages, receive)) &&
                                  !cause_of_request(tracker, answered_by(tracker, receive))->work);
    bool is_after_loss = tracker->first_after_gap && tracker->first_after_gap <= event;
    cause_work_begin(tracker, worker, (Choice){ .reached = receive ? receive : event },
                     is_orphan && is_after_loss ? guess_bit(GUESS_CAUSE_IN_GAP) : 0, event);
}

/* Returns the doubts about this event's place in the work that it leaves the worker with. */
static Guesses catch_up(CauseTracker *tracker, Worker *worker, EventId event)
{
    if (worker->has_takes || worker->run || (worker->is_pinned && worker->serving))
        return worker->guesses;
    Choice choice = cause_choose(tracker, worker, event);
    if (choice.reached)
        cause_work_begin(tracker, worker, choice, guess_bit(GUESS_INFERRED), event);
    else if (worker->oldest_arrival)
        worker->guesses |= guess_bit(GUESS_INFERRED);
    return choice.is_certain ? worker->guesses & ~guess_bit(GUESS_INFERRED) : worker->guesses;
}

/* A suspended behaviour takes its system messages where no take shows it. */
static bool answers_untaken(CauseTracker *tracker, const Worker *worker, EventId reply,
                            RequestId id)
{
    EventId receive = requests_describe(tracker->requests, id).received;
    if (!worker->has_takes || !receive || takes_of(tracker->takes, receive) ||
        messages_kind(tracker->messages, receive) != MESSAGE_SYSTEM)
        return false;
    set_cause(tracker, reply, receive, 0);
    return true;
}

static void follow_requests(CauseTracker *tracker, Worker *worker, EventId action)
{
    Membership membership = requests_shown_in(tracker->requests, action);
    worker->latest_made = membership.part == PART_REQUEST ? membership.request : NO_REQUEST;
    if (membership.part == PART_REPLY && membership.request == worker->serving) {
        cause_times_answered(tracker, worker->serving);
        worker->serving = NO_REQUEST;
        worker->is_finished = true;
    } else if (membership.part == PART_REQUEST && membership.request != worker->serving) {
        cause_times_request_made(tracker, worker, membership.request);
    }
}

void cause_work_wake(CauseTracker *tracker, Worker *worker, EventId event, StretchEnd end)
{
    bool is_sleep = messages_is_timeout(tracker->messages, event);
    cause_choice_step(tracker, worker, is_sleep ? MOVE_SLEEP : MOVE_RESUME);
    cause_times_step(tracker, worker, event, end);
    worker->maybe_waking = NO_EVENT;
    worker->has_had_reply |= end == ENDED_BY_REPLY && !is_sleep;
}

void cause_work_act(CauseTracker *tracker, Worker *worker, EventId event, EventId step)
{
    Membership membership = requests_shown_in(tracker->requests, event);
    if (membership.part == PART_REPLY &&
        answers_untaken(tracker, worker, event, membership.request))
        return;
    int64_t duration = membership.part == PART_REQUEST
                           ? requests_duration_of(tracker->requests, membership.request)
                           : NO_DURATION;
    if (worker->maybe_waking) {
        bool is_within =
            event_log_time_between(tracker->basics->log, worker->maybe_waking, event) < duration;
        cause_work_wake(tracker, worker, worker->maybe_waking,
                        is_within ? ENDED_BY_REPLY : ENDED_BY_WAKING);
    }
    attribute(tracker, worker, step, catch_up(tracker, worker, event));
    cause_choice_step(tracker, worker, cause_habits_move(tracker, event, worker->handling));
    cause_times_step_over(tracker, worker, event, MAX(duration, 0));
    follow_requests(tracker, worker, step);
    worker->is_server |= (membership.part == PART_REPLY && !worker->is_pinned) ||
                         messages_kind(tracker->messages, event) == MESSAGE_START_ACK;
}

/* The event seems to let the present work go on, but outside a callback it could also be work of
 * its own. */
static void note_rival(Worker *worker, EventId event)
{
    if (worker->run)
        return;
    worker->latest_rival = event;
    worker->guesses |= guess_bit(GUESS_INFERRED);
}

/* Whether the timeout is the end of the request that the process has just made. */
static bool ends_wait(const CauseTracker *tracker, const Worker *worker, EventId timeout)
{
    RequestFacts made = requests_describe(tracker->requests, worker->latest_made);
    return made.timeout == timeout && !made.was_answered_in_time &&
           !takes_of(tracker->takes, timeout);
}

/* `after 0` is traced like the end of a sleep, and servers use it between any two messages. */
static void time_out(CauseTracker *tracker, Worker *worker, EventId event)
{
    if (ends_wait(tracker, worker, event)) {
        attribute(tracker, worker, event, worker->guesses);
        cause_work_wake(tracker, worker, event, ENDED_BY_REPLY);
        /* Without takes, it could also be the server's own timeout after an asynchronous request.
         */
        if (!worker->has_takes && (worker->is_server || worker->has_had_mail))
            note_rival(worker, event);
        return;
    }
    if (worker->has_takes || takes_of(tracker->takes, event)) {
        if (cause_choice_is_long(tracker, MAX(worker->latest_step, worker->maybe_waking), event))
            worker->maybe_waking = event;
        /* A timeout that is then taken was set by the callback before it. */
        attribute(tracker, worker, event, worker->guesses);
        return;
    }
    if (cause_choice_is_long(tracker, worker->latest_event, event)) {
        attribute(tracker, worker, event, catch_up(tracker, worker, event));
        cause_work_wake(tracker, worker, event, ENDED_BY_WAKING);
    }
    if (worker->is_server || worker->has_had_mail)
        note_rival(worker, event);
}

/* The VM answers process_info and its like with {Ref, Result} in the other process's name. That has
 * no send event, though the process's own sends do. */
static bool is_answer_of_vm(const CauseTracker *tracker, EventId receive, ProcessId sender)
{
    return messages_kind(tracker->messages, receive) == MESSAGE_REPLY &&
           !messages_partner(tracker->messages, receive) && !answered_by(tracker, receive) &&
           messages_shows_sends(tracker->messages, sender);
}

/* Whether the message only lets the present work go on. */
static bool lets_work_go_on(const CauseTracker *tracker, const Worker *worker, EventId receive)
{
    TraceMessageKind kind = messages_kind(tracker->messages, receive);
    ProcessId sender =
        process_named(tracker->basics, messages_other_party(tracker->messages, receive));
    RequestId request = cause_request_of(tracker, receive);
    if (request)
        return request == worker->serving; /* an rpc's worker is sent its arguments */
    if (worker->has_takes || (worker->is_pinned && worker->serving))
        return kind != MESSAGE_CAST;
    return kind == MESSAGE_SOCKET_REPLY || kind == MESSAGE_START_ACK || kind == MESSAGE_IO_REPLY ||
           (kind == MESSAGE_DOWN && sender && sender == worker->latest_replier) ||
           is_answer_of_vm(tracker, receive, sender);
}

static void arrive(CauseTracker *tracker, Worker *worker, EventId event)
{
    RequestId answered = answered_by(tracker, event), request = cause_request_of(tracker, event);
    bool will_be_taken = takes_of(tracker->takes, event) != NO_EVENT;
    bool is_awaited = !will_be_taken && lets_work_go_on(tracker, worker, event);
    if (answered)
        worker->latest_replier = requests_describe(tracker->requests, answered).server;

    if (!will_be_taken && request && request != worker->serving &&
        requests_describe(tracker->requests, request).is_synchronous) {
        cause_spans_follow_read(tracker, worker, event);
    } else if (answered && !will_be_taken &&
               (worker->has_takes || cause_of_request(tracker, answered)->work == worker->work)) {
        cause_work_wake(tracker, worker, event, ENDED_BY_REPLY);
    } else if (is_awaited && (worker->has_takes || worker->is_pinned)) {
        worker->maybe_waking = event;
    } else if (is_awaited) {
        cause_work_wake(tracker, worker, event, ENDED_BY_WAKING);
        if (!request)
            note_rival(worker, event);
    } else if (messages_kind(tracker->messages, event) == MESSAGE_TASK && !worker->has_had_mail) {
        cause_work_begin(tracker, worker, (Choice){ .reached = event }, 0, event);
    } else {
        cause_times_request_came(tracker, worker, request);
        if (!will_be_taken && !worker->has_takes)
            cause_choice_arrive(tracker, worker, event);
        worker->has_had_mail = true;
        worker->is_pinned = false;
    }
}

/* Some messages have no send event. A DOWN and an exit signal follow from an exit, or the latter
 * from a call of exit/2. A port's command and the gift of a table are actions, which only their
 * receives show, and perhaps late. */
static void explain_unsent(CauseTracker *tracker, EventId receive)
{
    TraceMessageKind kind = messages_kind(tracker->messages, receive);
    ProcessId sender =
        process_named(tracker->basics, messages_other_party(tracker->messages, receive));
    EventId exit = processes_exit(tracker->basics->processes, sender);
    if (kills_signal_behind(tracker->kills, receive)) {
        set_cause(tracker, receive, kills_signal_behind(tracker->kills, receive), 0);
    } else if (exit && exit < receive) {
        if (kind == MESSAGE_DOWN || kind == MESSAGE_EXIT || kind == MESSAGE_ANSWER)
            set_cause(tracker, receive, exit,
                      kind == MESSAGE_ANSWER ? guess_bit(GUESS_INFERRED) : 0);
    } else if ((kind == MESSAGE_PORT_COMMAND || kind == MESSAGE_ANSWER) &&
               messages_shows_receives(tracker->messages, sender)) {
        cause_work_act(tracker, edit_worker(tracker, sender), receive, receive);
        if (cause_of(tracker, receive)->work)
            edit_cause(tracker, receive)->guesses |= guesses_pack(guess_bit(GUESS_INFERRED));
    }
}

/* What a port sends or a socket gives has come from outside, unless it is a reply. */
static void follow_port(CauseTracker *tracker, EventId event)
{
    RequestFacts request = requests_describe(tracker->requests, answered_by(tracker, event));
    set_cause(tracker, event, request.kind ? request.sent : request.received, 0);
}

/* A piece of work begins or ends at a port's acknowledgement, if that is all that shows a write. */
static bool is_sign_of_write(const CauseTracker *tracker, EventId receive)
{
    return messages_kind(tracker->messages, receive) == MESSAGE_SOCKET_REPLY &&
           requests_describe(tracker->requests,
                             requests_shown_in(tracker->requests, receive).request)
               .kind;
}

static void end(CauseTracker *tracker, Worker *worker, ProcessId process, EventId exit)
{
    ProcessId linked = exits_followed(tracker->exits, process);
    ExitFindings chain;
    if (linked) {
        bool is_guess = exits_find(tracker->exits, exit, &chain) != 0;
        set_cause(tracker, exit, processes_exit(tracker->basics->processes, linked),
                  is_guess ? guess_bit(GUESS_INFERRED) : 0);
        return;
    }
    const Kill *kill = kills_of(tracker->kills, process);
    bool is_reply = requests_shown_in(tracker->requests, exit).part == PART_REPLY;
    cause_work_act(tracker, worker, exit, exit);
    if (kill->killer) {
        set_cause(tracker, exit, kill->shown, 0);
        return;
    }
    /* A server may have been done with its work, and have crashed on the reply as a new message. */
    if (!worker->has_takes && worker->has_had_reply &&
        (worker->is_server || worker->has_had_mail) && cause_of(tracker, exit)->work)
        edit_cause(tracker, exit)->guesses |= guesses_pack(guess_bit(GUESS_INFERRED));
    if (!notes_of(tracker, process)->ended_itself && !kill->kind && !is_reply &&
        cause_of(tracker, exit)->work)
        edit_cause(tracker, exit)->guesses |= guesses_pack(guess_bit(GUESS_OUTSIDE_EXIT));
}

/* Only the child's own record of its birth shows that it has been traced from the start. */
static void be_born(CauseTracker *tracker, EventId birth, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    ProcessId child = process_named(tracker->basics, logged->inbound ? logged->who : logged->other);
    ProcessId parent =
        process_named(tracker->basics, processes_parent(tracker->basics->processes, child));
    Worker *worker = edit_worker(tracker, child);
    if (event == birth) {
        cause_work_turn_to(tracker, worker, birth, guess_bit(GUESS_NO_RECEIVES), birth);
        cause_times_begin(tracker, worker, birth, NO_EVENT);
        worker->is_pinned = requests_describe(tracker->requests, worker->serving).kind;
        if (worker->is_pinned && parent)
            edit_worker(tracker, parent)->serving = NO_REQUEST;
    }
    if (logged->inbound && (messages_shows_receives(tracker->messages, child) ||
                            messages_shows_receives(tracker->messages, parent)))
        worker->guesses &= ~guess_bit(GUESS_NO_RECEIVES);
}

static void spawn(CauseTracker *tracker, Worker *worker, EventId event)
{
    EventId birth = cause_step_of(tracker, event);
    if (!event_log_at(tracker->basics->log, event)->inbound) {
        /* To hand an HTTP request on to a child, a process must have reached it. */
        RequestId id = cause_request_of(tracker, birth);
        RequestFacts request = requests_describe(tracker->requests, id);
        if (request.kind && request.received && id != worker->serving)
            cause_spans_follow_read(tracker, worker, request.received);
        cause_work_act(tracker, worker, event, birth ? birth : event);
    }
    if (birth)
        be_born(tracker, birth, event);
}

void cause_work_stay(CauseTracker *tracker, const Worker *worker, EventId event)
{
    attribute(tracker, worker, event,
              worker->guesses |
                  (worker->oldest_arrival && !worker->run ? guess_bit(GUESS_INFERRED) : 0));
}

static void follow_message(CauseTracker *tracker, Worker *worker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    bool is_port = namings_is_port(tracker->basics->namings, logged->who);
    if (!messages_content(tracker->messages, event)) {
        set_cause(tracker, event, *token_work_of(tracker, event), guess_bit(GUESS_TIMER));
    } else if (logged->action == ACTION_SEND) {
        if (is_port)
            follow_port(tracker, event);
        else
            cause_work_act(tracker, worker, event, event);
    } else if (messages_is_timeout(tracker->messages, event)) {
        time_out(tracker, worker, event);
    } else if (is_sign_of_write(tracker, event)) {
        cause_work_act(tracker, worker, event, event);
    } else {
        if (!messages_partner(tracker->messages, event))
            explain_unsent(tracker, event);
        if (!is_port && requests_describe(tracker->requests, answered_by(tracker, event)).kind)
            follow_port(tracker, event);
        if (!is_port)
            arrive(tracker, worker, event);
    }
}

void cause_work_advance(CauseTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    ProcessId process = process_of(tracker->basics, event);
    if (!process)
        return;
    Worker *worker = edit_worker(tracker, process);
    if (*is_after_gap(tracker, event)) {
        worker->guesses |= guess_bit(GUESS_CAUSE_IN_GAP);
        worker->latest_rival = event;
        worker->run = NO_EVENT;
    }

    switch (logged->action) {
    case ACTION_SEND:
    case ACTION_RECEIVE:
        follow_message(tracker, worker, event);
        break;
    case ACTION_TAKE:
        take(tracker, worker, event);
        break;
    case ACTION_SPAWN:
        spawn(tracker, worker, event);
        break;
    case ACTION_CALL:
        cause_runs_follow_call(tracker, worker, event);
        break;
    case ACTION_SHOW_STATE:
        cause_runs_follow_state(tracker, worker, event);
        return;
    case ACTION_LOG:
    case ACTION_WRITE:
    case ACTION_SIGNAL:
        cause_work_act(tracker, worker, event, event);
        break;
    case ACTION_EXIT:
        end(tracker, worker, process, event);
        break;
    case ACTION_RETURN:
    case ACTION_READ:
        cause_runs_follow_return(tracker, worker, event);
        if (requests_shown_in(tracker->requests, event).request)
            cause_spans_follow_read(tracker, worker, event);
        break;
    case ACTION_RAISE:
        cause_runs_follow_return(tracker, worker, event);
        break;
    case ACTION_RESUME:
    case ACTION_REGISTER:
    case ACTION_END_TABLE:
        cause_work_stay(tracker, worker, event);
        break;
    case ACTION_LINK:
    case ACTION_UNLINK:
        if (!logged->inbound)
            cause_work_stay(tracker, worker, event);
        return;
    case ACTION_SCHEDULE_IN:
    case ACTION_SCHEDULE_OUT:
        cause_times_turn(tracker, worker, event);
        return;
    case ACTION_TELEMETRY:
        cause_spans_follow(tracker, worker, event);
        break;
    default:
        return;
    }
    /* The purger works on its order throughout, whatever else it receives. */
    set_cause(tracker, event, kills_shown_in(tracker->kills, event)->purge, 0);
    worker->latest_event = event;
}
