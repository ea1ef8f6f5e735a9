/* A plain trace shows when a message arrives, but not when it is taken. This assumes what nearly
 * every server does: it takes its messages in order, a reply ends the work on a request, and it is
 * quick to react when it has been idle. docs/causes.md says how often that is right.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/causes/cause_state.h"

/* A process that has had no event for this long is most likely blocked or idle. */
#define SILENCE_NS 1000000

/* An action this soon after an arrival is most likely its effect. */
#define PROMPT_NS 500000

/* How many arrivals are looked at for one action, so that the time stays linear. */
#define MOST_LOOKED_AT 64

bool cause_choice_was_silent(const CauseTracker *tracker, const Worker *worker, EventId now)
{
    int64_t silence = event_log_time_between(tracker->log, worker->latest_event, now);
    return silence == NO_DURATION || silence >= SILENCE_NS;
}

void cause_choice_arrive(CauseTracker *tracker, Worker *worker, EventId receive)
{
    if (worker->newest_arrival)
        edit_arrival(tracker, worker->newest_arrival)->next = receive;
    else
        worker->oldest_arrival = receive;
    worker->newest_arrival = receive;
    if (event_log_time_between(tracker->log, worker->latest_event, receive) >= SILENCE_NS)
        worker->newest_after_silence = receive;
}

static Choice reach(const CauseTracker *tracker, Worker *worker, EventId arrival)
{
    Choice choice = { .reached = arrival };
    for (EventId at = worker->oldest_arrival; at && at <= arrival;
         at = arrival_at(tracker, at)->next) {
        if (at != arrival)
            choice.skipped = at;
        if (!cause_request_of(tracker, at))
            worker->latest_chore = at;
    }
    worker->oldest_arrival = arrival_at(tracker, arrival)->next;
    if (!worker->oldest_arrival)
        worker->newest_arrival = NO_EVENT;
    if (worker->newest_after_silence <= arrival)
        worker->newest_after_silence = NO_EVENT;
    return choice;
}

/* Whether this receive of the worker's is among its arrivals. */
static bool is_waiting(const CauseTracker *tracker, const Worker *worker, EventId receive)
{
    return worker->oldest_arrival && receive >= worker->oldest_arrival &&
           (receive == worker->newest_arrival || arrival_at(tracker, receive)->next) &&
           cause_process_of(tracker, receive) == cause_process_of(tracker, worker->oldest_arrival);
}

/* The reply that this same process will send to a request, or NO_EVENT. */
static EventId own_reply(const CauseTracker *tracker, RequestId id)
{
    RequestFacts request = requests_describe(tracker->requests, id);
    bool is_own = request.received && cause_process_of(tracker, request.reply_sent) ==
                                          cause_process_of(tracker, request.received);
    return is_own ? request.reply_sent : NO_EVENT;
}

/* The oldest arrival that is a request with its reply still to come. */
static EventId next_to_be_answered(const CauseTracker *tracker, const Worker *worker)
{
    EventId at = worker->oldest_arrival;
    for (int looked = 0; at && looked < MOST_LOOKED_AT;
         looked++, at = arrival_at(tracker, at)->next) {
        if (own_reply(tracker, cause_request_of(tracker, at)))
            return at;
    }
    return NO_EVENT;
}

/* A message that ended a silence, and that the event follows at once. */
static EventId prompt_arrival(const CauseTracker *tracker, const Worker *worker, EventId event)
{
    EventId arrival = worker->newest_after_silence;
    int64_t delay = event_log_time_between(tracker->log, arrival, event);
    return arrival > worker->latest_step && delay != NO_DURATION && delay < PROMPT_NS ? arrival
                                                                                      : NO_EVENT;
}

/* A request is being worked on until its reply, unless the server answers a later one first. */
static bool is_still_serving(const CauseTracker *tracker, const Worker *worker)
{
    EventId reply = own_reply(tracker, worker->serving);
    EventId rival =
        own_reply(tracker, cause_request_of(tracker, next_to_be_answered(tracker, worker)));
    return worker->serving && (!rival || (reply && reply < rival));
}

/* The end of any other work does not show. But a handler seldom sends to one process twice, and it
 * seldom goes on just as the next message comes. */
static bool seems_over(const CauseTracker *tracker, const Worker *worker, EventId action)
{
    ProcessId recipient =
        namings_process(tracker->namings, messages_recipient(tracker->messages, action));
    return worker->is_finished || worker->oldest_arrival > worker->latest_action ||
           (recipient && recipient == worker->first_recipient);
}

/* What came before a silence has been dealt with, except a request that will still be answered. */
static EventId next_in_turn(const CauseTracker *tracker, const Worker *worker)
{
    EventId request = next_to_be_answered(tracker, worker);
    EventId fresh =
        worker->newest_after_silence ? worker->newest_after_silence : worker->oldest_arrival;
    return earlier_event(request, fresh);
}

static Choice choose_for_action(const CauseTracker *tracker, Worker *worker, EventId action)
{
    if (!worker->oldest_arrival ||
        (worker->was_woken && !worker->is_finished && worker->oldest_arrival < worker->latest_step))
        return (Choice){ 0 };
    EventId prompt = prompt_arrival(tracker, worker, action);
    if (prompt)
        return reach(tracker, worker, prompt);
    if (is_still_serving(tracker, worker) || !seems_over(tracker, worker, action))
        return (Choice){ 0 };
    return reach(tracker, worker, next_in_turn(tracker, worker));
}

/* A reply proves that its request has been reached. If nothing has come since, it is also the
 * cause. */
static Choice choose_for_reply(const CauseTracker *tracker, Worker *worker, EventId reply,
                               RequestId id)
{
    EventId receive = requests_describe(tracker->requests, id).received;
    bool is_present = id == worker->serving;
    if (!is_present && !is_waiting(tracker, worker, receive))
        return choose_for_action(tracker, worker, reply);
    EventId prompt = prompt_arrival(tracker, worker, reply);
    if (prompt > receive && !own_reply(tracker, cause_request_of(tracker, prompt)))
        return reach(tracker, worker, prompt);
    Choice choice = is_present ? (Choice){ 0 } : reach(tracker, worker, receive);
    choice.is_certain = !worker->oldest_arrival && worker->latest_timeout < receive &&
                        (!is_present || worker->latest_reached <= receive);
    return choice;
}

/* A server that sleeps in a cast holds up the call behind it, and one that sleeps in that call
 * looks the same. So the cast is blamed only if such calls are known to be quick. */
static Choice choose_for_sleep(const CauseTracker *tracker, Worker *worker, EventId timeout)
{
    bool slept_at_once = worker->oldest_arrival < worker->latest_step && !worker->is_finished;
    if (!worker->oldest_arrival || slept_at_once || is_still_serving(tracker, worker))
        return (Choice){ 0 };
    EventId request = next_to_be_answered(tracker, worker), before = NO_EVENT;
    if (!request)
        return reach(tracker, worker, next_in_turn(tracker, worker));
    for (EventId at = worker->oldest_arrival; at != request; at = arrival_at(tracker, at)->next)
        before = at;
    bool is_quick =
        cause_times_is_usually_faster(tracker, cause_request_of(tracker, request),
                                      event_log_time_between(tracker->log, request, timeout));
    return reach(tracker, worker, before && is_quick ? before : request);
}

/* The stack of a crash can tell a call from other work, and a server never gets past a call. */
static Choice choose_for_exit(const CauseTracker *tracker, Worker *worker, EventId exit)
{
    Membership served = requests_of_event(tracker->requests, exit);
    EventId receive = requests_describe(tracker->requests, served.request).received,
            other = NO_EVENT;
    if (served.part == PART_SERVER_EXIT && served.request == worker->serving)
        return (Choice){ 0 };
    if (served.part == PART_SERVER_EXIT && is_waiting(tracker, worker, receive))
        return reach(tracker, worker, receive);
    if (notes_of(tracker, cause_process_of(tracker, exit))->handling != HANDLING_OTHER)
        return choose_for_action(tracker, worker, exit);
    if (worker->was_woken && !cause_request_of(tracker, worker->work))
        return (Choice){ 0 };
    for (EventId at = worker->oldest_arrival; at; at = arrival_at(tracker, at)->next) {
        if (!cause_request_of(tracker, at) && (!other || at == worker->newest_after_silence))
            other = at;
    }
    if (other)
        return reach(tracker, worker, other);
    return (Choice){ .reached = cause_request_of(tracker, worker->work) ? worker->latest_chore
                                                                        : NO_EVENT };
}

Choice cause_choose(CauseTracker *tracker, Worker *worker, EventId event)
{
    Membership membership = requests_of_event(tracker->requests, event);
    Choice choice;
    if (membership.part == PART_REPLY)
        choice = choose_for_reply(tracker, worker, event, membership.request);
    else if (event_log_at(tracker->log, event)->action == ACTION_EXIT)
        choice = choose_for_exit(tracker, worker, event);
    else if (messages_is_timeout(tracker->messages, event))
        choice = choose_for_sleep(tracker, worker, event);
    else
        choice = choose_for_action(tracker, worker, event);
    worker->latest_reached = MAX(worker->latest_reached, choice.reached);
    return choice;
}
