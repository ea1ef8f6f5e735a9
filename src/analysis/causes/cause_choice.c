/* A plain trace shows when a message arrives, but not when it is taken. This assumes what nearly
 * every server does: it takes its messages in order, it is quick to react when it has been idle,
 * and it treats like messages alike. docs/accuracy.md says how often that is right.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/causes/cause_state.h"

/* An action this soon after an arrival is most likely its effect. */
#define PROMPT_NS 500000

/* How many arrivals are looked at for one action, so that the time stays linear. */
#define MOST_LOOKED_AT 32

/* The process is still at its present work. */
#define STAY ((Choice){ .reached = NO_EVENT })

bool cause_choice_is_long(const CauseTracker *tracker, EventId start, EventId end)
{
    int64_t time = event_log_time_between(tracker->basics->log, start, end);
    return time == NO_DURATION || time >= SILENCE_NS;
}

void cause_choice_step(CauseTracker *tracker, Worker *worker, Move move)
{
    worker->was_alone &= !worker->oldest_arrival;
    if (worker->was_alone)
        cause_habits_learn(tracker, worker->handling, worker->steps, move);
    worker->steps = (uint8_t)MIN(worker->steps + 1, UINT8_MAX);
    worker->is_asking = move == MOVE_ASK;
    worker->was_woken = move == MOVE_SLEEP || move == MOVE_RESUME;
}

/* Where the messages begin that have come since the process was last idle. */
static EventId oldest_fresh_arrival(const Worker *worker)
{
    return worker->newest_after_silence ? worker->newest_after_silence : worker->oldest_arrival;
}

/* A silence shows that the present work has led to no more, and the arrivals to nothing. */
static void learn_from_silence(CauseTracker *tracker, Worker *worker)
{
    if (worker->was_alone)
        cause_habits_learn(tracker, worker->handling, worker->steps, MOVE_NOTHING);
    worker->was_alone = false;
    for (EventId at = oldest_fresh_arrival(worker); at; at = arrival_at(tracker, at)->next)
        cause_habits_learn(tracker, at, 0, MOVE_NOTHING);
}

void cause_choice_arrive(CauseTracker *tracker, Worker *worker, EventId receive)
{
    if (event_log_time_between(tracker->basics->log, worker->latest_event, receive) >= SILENCE_NS &&
        !worker->is_asking) {
        learn_from_silence(tracker, worker);
        worker->newest_after_silence = receive;
    }
    if (worker->newest_arrival)
        edit_arrival(tracker, worker->newest_arrival)->next = receive;
    else
        worker->oldest_arrival = receive;
    worker->newest_arrival = receive;
}

void cause_choice_forget(Worker *worker)
{
    worker->oldest_arrival = worker->newest_arrival = worker->newest_after_silence = NO_EVENT;
}

static Choice reach(const CauseTracker *tracker, Worker *worker, EventId arrival)
{
    Choice choice = { .reached = arrival };
    worker->was_alone =
        arrival == worker->newest_arrival &&
        (arrival == worker->oldest_arrival || arrival == worker->newest_after_silence);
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
           process_of(tracker->basics, receive) ==
               process_of(tracker->basics, worker->oldest_arrival);
}

/* The reply that this same process will send to a request, or NO_EVENT. */
static EventId own_reply(const CauseTracker *tracker, RequestId id)
{
    RequestFacts request = requests_describe(tracker->requests, id);
    bool is_own = request.received && process_of(tracker->basics, request.reply_sent) ==
                                          process_of(tracker->basics, request.received);
    return is_own ? request.reply_sent : NO_EVENT;
}

/* Of the present work and the arrivals, the request that is answered first. The process is
 * unlikely to have gone past that one. */
static EventId next_to_be_answered(const CauseTracker *tracker, const Worker *worker)
{
    EventId soonest = own_reply(tracker, worker->serving);
    EventId found = soonest ? worker->work : NO_EVENT, at = worker->oldest_arrival;
    for (int looked = 0; at && looked < MOST_LOOKED_AT;
         looked++, at = arrival_at(tracker, at)->next) {
        EventId reply = own_reply(tracker, cause_request_of(tracker, at));
        if (reply && (!soonest || reply < soonest)) {
            soonest = reply;
            found = at;
        }
    }
    return found;
}

/* A message that ended a silence, and that the event follows at once. */
static EventId prompt_arrival(const CauseTracker *tracker, const Worker *worker, EventId event)
{
    EventId arrival = worker->newest_after_silence;
    int64_t delay = event_log_time_between(tracker->basics->log, arrival, event);
    return arrival > worker->latest_step && delay != NO_DURATION && delay < PROMPT_NS ? arrival
                                                                                      : NO_EVENT;
}

static Habit habit_of_work(const CauseTracker *tracker, const Worker *worker, EventId action)
{
    EventId present = worker->handling;
    return present ? cause_habits_of(tracker, present, worker->steps,
                                     cause_habits_move(tracker, action, present))
                   : HABIT_UNKNOWN;
}

static Habit habit_of_arrival(const CauseTracker *tracker, EventId arrival, EventId action)
{
    return cause_habits_of(tracker, arrival, 0, cause_habits_move(tracker, action, arrival));
}

/* The first arrival from `at` on whose habit of such an action is at least this strong. The search
 * ends with `last`, if that is given. */
static EventId first_with_habit(const CauseTracker *tracker, EventId at, EventId last,
                                EventId action, Habit least)
{
    for (int looked = 0; at && (!last || at <= last) && looked < MOST_LOOKED_AT;
         looked++, at = arrival_at(tracker, at)->next) {
        if (habit_of_arrival(tracker, at, action) >= least)
            return at;
    }
    return NO_EVENT;
}

static Choice choose_for_action(const CauseTracker *tracker, Worker *worker, EventId action)
{
    if (!worker->oldest_arrival)
        return STAY;
    EventId request = next_to_be_answered(tracker, worker);
    EventId prompt = prompt_arrival(tracker, worker, action);
    if (!prompt && ((request && request == worker->work) ||
                    habit_of_work(tracker, worker, action) == HABIT_OFTEN))
        return STAY;
    EventId first = prompt ? prompt : worker->oldest_arrival;
    EventId fitting = first_with_habit(tracker, first, request >= first ? request : NO_EVENT,
                                       action, HABIT_UNKNOWN);
    Choice choice = reach(tracker, worker, fitting ? fitting : first);
    choice.is_unlikely = !fitting && !cause_request_of(tracker, first) && worker->oldest_arrival;
    return choice;
}

/* The process is thought to be past this request. If nothing else fits, that was a mistake. */
static Choice choose_for_late_reply(const CauseTracker *tracker, Worker *worker, EventId reply,
                                    EventId receive)
{
    if (process_of(tracker->basics, receive) == process_of(tracker->basics, reply) &&
        !prompt_arrival(tracker, worker, reply) &&
        habit_of_work(tracker, worker, reply) == HABIT_SELDOM &&
        !first_with_habit(tracker, worker->oldest_arrival, NO_EVENT, reply, HABIT_OFTEN)) {
        worker->was_alone = false;
        return (Choice){ .reached = receive };
    }
    return choose_for_action(tracker, worker, reply);
}

/* The later message that has released a reply which was put off, or NO_EVENT. */
static EventId releaser_of(const CauseTracker *tracker, const Worker *worker, EventId reply,
                           EventId receive, bool is_present)
{
    EventId prompt = prompt_arrival(tracker, worker, reply);
    if (prompt > receive && !own_reply(tracker, cause_request_of(tracker, prompt)))
        return prompt;
    Habit habit = is_present ? habit_of_work(tracker, worker, reply)
                             : habit_of_arrival(tracker, receive, reply);
    EventId next = is_present ? worker->oldest_arrival : arrival_at(tracker, receive)->next;
    return habit == HABIT_SELDOM ? first_with_habit(tracker, next, NO_EVENT, reply, HABIT_OFTEN)
                                 : NO_EVENT;
}

/* A reply proves that its request has been reached. If nothing has come since, it is also the
 * cause. */
static Choice choose_for_reply(const CauseTracker *tracker, Worker *worker, EventId reply,
                               RequestId id)
{
    EventId receive = requests_describe(tracker->requests, id).received;
    bool is_present = id == worker->serving;
    if (!is_present && !is_waiting(tracker, worker, receive))
        return choose_for_late_reply(tracker, worker, reply, receive);
    EventId releaser = releaser_of(tracker, worker, reply, receive, is_present);
    if (releaser)
        return reach(tracker, worker, releaser);
    Choice choice = is_present ? STAY : reach(tracker, worker, receive);
    choice.is_certain = !worker->oldest_arrival && worker->latest_rival <= receive &&
                        worker->newest_reached <= receive;
    worker->is_withheld = false;
    return choice;
}

/* A server that sleeps in a cast holds up the call behind it, and one that sleeps in that call
 * looks the same. Without a habit, the cast is blamed only if such calls are known to be quick. */
static Choice choose_for_sleep(const CauseTracker *tracker, Worker *worker, EventId timeout)
{
    if (!worker->oldest_arrival || habit_of_work(tracker, worker, timeout) == HABIT_OFTEN)
        return STAY;
    EventId request = next_to_be_answered(tracker, worker), before = NO_EVENT;
    EventId sleeper =
        first_with_habit(tracker, worker->oldest_arrival, request, timeout, HABIT_OFTEN);
    if (sleeper)
        return reach(tracker, worker, sleeper);
    bool slept_at_once = worker->oldest_arrival < worker->latest_step && !worker->is_finished;
    if (slept_at_once || (request && request == worker->work))
        return STAY;
    if (!request)
        return reach(tracker, worker, oldest_fresh_arrival(worker));
    for (EventId at = worker->oldest_arrival; at != request; at = arrival_at(tracker, at)->next)
        before = at;
    bool is_quick = cause_times_is_usually_faster(
        tracker, cause_request_of(tracker, request),
        event_log_time_between(tracker->basics->log, request, timeout));
    return reach(tracker, worker, before && is_quick ? before : request);
}

/* The stack of a crash can tell a call from other work, and a server never gets past a call. */
static Choice choose_for_exit(const CauseTracker *tracker, Worker *worker, EventId exit)
{
    Membership served = requests_shown_in(tracker->requests, exit);
    EventId receive = requests_describe(tracker->requests, served.request).received,
            other = NO_EVENT;
    if (served.part == PART_SERVER_EXIT && served.request == worker->serving)
        return STAY;
    if (served.part == PART_SERVER_EXIT && is_waiting(tracker, worker, receive))
        return reach(tracker, worker, receive);
    if (notes_of(tracker, process_of(tracker->basics, exit))->handling != HANDLING_OTHER)
        return choose_for_action(tracker, worker, exit);
    if (worker->was_woken && !cause_request_of(tracker, worker->work))
        return STAY;
    for (EventId at = worker->oldest_arrival; at; at = arrival_at(tracker, at)->next) {
        if (!cause_request_of(tracker, at) && (!other || at == worker->newest_after_silence))
            other = at;
    }
    if (other)
        return reach(tracker, worker, other);
    return (Choice){ .reached = cause_request_of(tracker, worker->work) ? worker->latest_chore
                                                                        : NO_EVENT };
}

static Choice turn_to(Worker *worker, Choice choice)
{
    if (choice.reached) {
        worker->handling = choice.reached;
        worker->newest_reached = MAX(worker->newest_reached, choice.reached);
        worker->steps = 0;
    }
    return choice;
}

Choice cause_choice_reach(CauseTracker *tracker, Worker *worker, EventId receive)
{
    Choice choice = is_waiting(tracker, worker, receive) ? reach(tracker, worker, receive)
                                                         : (Choice){ .reached = receive };
    choice.is_shown = true;
    return turn_to(worker, choice);
}

Choice cause_choose(CauseTracker *tracker, Worker *worker, EventId event)
{
    Membership membership = requests_shown_in(tracker->requests, event);
    Choice choice;
    if (membership.part == PART_REPLY)
        choice = choose_for_reply(tracker, worker, event, membership.request);
    else if (event_log_at(tracker->basics->log, event)->action == ACTION_EXIT)
        choice = choose_for_exit(tracker, worker, event);
    else if (messages_is_timeout(tracker->messages, event))
        choice = choose_for_sleep(tracker, worker, event);
    else
        choice = choose_for_action(tracker, worker, event);
    return turn_to(worker, choice);
}
