/* A receive waits in a queue for its process and content. Equal messages are taken in order, but
 * two things can shift that order: a callback can consume a message with a `receive` of its own,
 * which is no take, and the mailbox can hold equal messages from before the trace.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/takes.h"

#include "analysis/storage/queues.h"
#include "etf/term.h"
#include "event/facts.h"

/* A take this soon after a receive is most likely its effect, if it ends so long a silence. */
#define PROMPT_NS 500000
#define IDLE_NS 1000000

typedef struct {
    EventId latest;         /* its latest take */
    EventId reached;        /* the newest receive whose message it has taken */
    bool has_old_messages;  /* some from before the trace may still be waiting */
    bool takes_by_priority; /* it has gone back to a message that it had passed over */
} Taker;

typedef struct {
    EventId other; /* the take of a receive, and the receive of a take */
    bool is_guess, was_wrapped;
} Pairing;

/* What has become of the order among one process's equal messages. */
enum {
    ORDER_UNTRIED,
    ORDER_HOLDS,
    ORDER_IN_DOUBT
};

struct TakeTracker {
    const Basics *basics;
    const MessageTracker *messages;
    bool has_takes;
    Rows takers;
    Rows pairings;
    Queues waiting;
    Table orders; /* by the key of a queue, for messages without a reference */
};

ROW_ACCESSORS(TakeTracker, takers, ProcessId, Taker, taker_at, edit_taker);
ROW_ACCESSORS(TakeTracker, pairings, EventId, Pairing, pairing_of, edit_pairing);

TakeTracker *takes_new(const Basics *basics, const MessageTracker *messages)
{
    TakeTracker *tracker = g_new(TakeTracker, 1);
    *tracker = (TakeTracker){ .basics = basics, .messages = messages };
    return tracker;
}

void takes_free(TakeTracker *tracker)
{
    rows_clear(&tracker->takers);
    rows_clear(&tracker->pairings);
    queues_clear(&tracker->waiting);
    table_clear(&tracker->orders);
    g_free(tracker);
}

static uint64_t key_of_receive(const TakeTracker *tracker, EventId receive)
{
    ProcessId process = process_of(tracker->basics, receive);
    return etf_mix(messages_content(tracker->messages, receive), process);
}

static void await_take(TakeTracker *tracker, EventId event)
{
    if (!messages_is_full_receive(tracker->messages, event))
        return;
    uint64_t key = key_of_receive(tracker, event);
    /* An expired `after` never waits, so a server that takes its timeout takes the latest. */
    if (messages_is_timeout(tracker->messages, queue_newest(&tracker->waiting, key)))
        queue_abandon(&tracker->waiting, key);
    queue_push(&tracker->waiting, key, event);
}

/* A server takes its messages in order, so one that it has passed over is gone. gen_server2 does
 * come back to such messages, and is known by doing that when there is no other. */
static EventId choose_receive(TakeTracker *tracker, Taker *taker, uint64_t key)
{
    QueueWalk walk = queue_walk(&tracker->waiting, key);
    if (!walk.at)
        return NO_EVENT;
    taker->takes_by_priority |= walk.newest < taker->reached;
    while (walk.at < taker->reached && !taker->takes_by_priority) {
        queue_take(&walk);
        table_set(&tracker->orders, key, ORDER_IN_DOUBT);
    }
    return queue_take(&walk);
}

/* If equal messages were paired before, then they were one too many, and all may be shifted. */
static void track_take_without_receive(TakeTracker *tracker, Taker *taker, uint64_t key)
{
    if (table_get(&tracker->orders, key) == ORDER_HOLDS)
        table_set(&tracker->orders, key, ORDER_IN_DOUBT);
    taker->has_old_messages |= !taker->reached;
}

/* The server has taken nothing for long, and then does so as soon as an equal message comes. So it
 * seems to have been idle, and the earlier message to have gone to a callback's own `receive`. */
static bool seems_woken(const TakeTracker *tracker, const Taker *taker, uint64_t key,
                        EventId receive, EventId take)
{
    const EventLog *log = tracker->basics->log;
    EventId newest = queue_newest(&tracker->waiting, key);
    int64_t delay = event_log_time_between(log, newest, take);
    return newest && taker->latest && delay != NO_DURATION && delay < PROMPT_NS &&
           event_log_time_between(log, MAX(receive, taker->latest), newest) >= IDLE_NS;
}

static void track_take(TakeTracker *tracker, const Event *take)
{
    Taker *taker = edit_taker(tracker, take->process);
    bool has_reference;
    uint64_t content = nodes_hash_term(tracker->basics->nodes, take->seen->taken, &has_reference);
    uint64_t key = etf_mix(content, take->process);
    EventId receive = choose_receive(tracker, taker, key);
    if (receive && seems_woken(tracker, taker, key, receive, take->id))
        table_set(&tracker->orders, key, ORDER_IN_DOUBT);
    taker->latest = take->id;
    if (!receive) {
        track_take_without_receive(tracker, taker, key);
        return;
    }
    bool is_across_gap = losses_since(tracker->basics->losses, receive, take->who);
    if (has_reference)
        taker->has_old_messages = false;
    else if (is_across_gap || !table_get(&tracker->orders, key))
        table_set(&tracker->orders, key, is_across_gap ? ORDER_IN_DOUBT : ORDER_HOLDS);
    taker->reached = MAX(taker->reached, receive);
    *edit_pairing(tracker, receive) =
        (Pairing){ take->id, taker->has_old_messages, take->seen->was_wrapped };
    *edit_pairing(tracker, take->id) =
        (Pairing){ receive, taker->has_old_messages, take->seen->was_wrapped };
}

static void track_description(TakeTracker *tracker, const Event *event)
{
    bool has_waiting = trace_facts_parse(event->seen->facts).queue_length.start != NULL;
    if (has_waiting && !processes_birth(tracker->basics->processes, event->process) &&
        !takes_latest(tracker, event->process))
        edit_taker(tracker, event->process)->has_old_messages = true;
}

void takes_track(TakeTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    if (action == ACTION_TAKE && !tracker->has_takes) {
        tracker->has_takes = true;
        for (EventId earlier = 1; earlier < event->id; earlier++)
            await_take(tracker, earlier);
    }
    if (action == ACTION_TAKE)
        track_take(tracker, event);
    else if (action == ACTION_RECEIVE && tracker->has_takes)
        await_take(tracker, event->id);
    else if (action == ACTION_DESCRIBE)
        track_description(tracker, event);
}

EventId takes_receive(const TakeTracker *tracker, EventId take)
{
    EventId other = pairing_of(tracker, take)->other;
    return other < take ? other : NO_EVENT;
}

EventId takes_of(const TakeTracker *tracker, EventId receive)
{
    EventId other = pairing_of(tracker, receive)->other;
    return other > receive ? other : NO_EVENT;
}

EventId takes_waiting(const TakeTracker *tracker, ProcessId process, uint64_t content)
{
    EventId newest = queue_newest(&tracker->waiting, etf_mix(content, process));
    return newest > taker_at(tracker, process)->reached ? newest : NO_EVENT;
}

EventId takes_latest(const TakeTracker *tracker, ProcessId process)
{
    return taker_at(tracker, process)->latest;
}

/* A receive is stamped only when the process fetches the message, which can be long after it came.
 * On one node, the send tells when that was. */
static int64_t stay_until(const TakeTracker *tracker, EventId receive, EventId take)
{
    EventId send = messages_partner(tracker->messages, receive);
    bool is_local = send && system_of(tracker->basics, send) == system_of(tracker->basics, take);
    return event_log_time_between(tracker->basics->log, is_local ? send : receive, take);
}

Guesses takes_find(const TakeTracker *tracker, EventId event, bool complete, TakeFindings *found)
{
    *found = (TakeFindings){ .stay = NO_DURATION };
    if (!tracker->has_takes)
        return 0;
    TraceAction action = event_log_at(tracker->basics->log, event)->action;
    EventId receive = action == ACTION_TAKE   ? takes_receive(tracker, event)
                      : action == ACTION_SEND ? messages_partner(tracker->messages, event)
                                              : event;
    const Pairing *pairing = pairing_of(tracker, receive);
    if (!pairing->other)
        return 0;

    Guesses guesses = 0;
    if (pairing->is_guess ||
        table_get(&tracker->orders, key_of_receive(tracker, receive)) == ORDER_IN_DOUBT)
        guesses |= guess_bit(GUESS_TAKEN);
    if (action != ACTION_SEND)
        found->stay = stay_until(tracker, receive, pairing->other);
    if (action != ACTION_TAKE) {
        found->taken_in = event_log_frame(tracker->basics->log, pairing->other);
        found->was_wrapped = pairing->was_wrapped;
        return guesses;
    }
    MessageFindings message;
    guesses |= messages_find(tracker->messages, receive, complete, &message);
    found->sent_in = message.sent_in;
    found->received_in = event_log_frame(tracker->basics->log, receive);
    return guesses;
}
