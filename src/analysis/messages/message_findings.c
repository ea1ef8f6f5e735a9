/* Answers questions about messages, from the first pairing and from what the review has changed.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/message_state.h"

/* While a file grows, it is reviewed again when it has grown by one part in this many, so that the
 * time stays linear. Up to the second number of events, a review takes no time to speak of. */
#define REVIEW_GROWTH 8
#define ALWAYS_REVIEWED 4096

static bool is_receive(const MessageTracker *tracker, EventId event)
{
    return event_log_at(tracker->basics->log, event)->action == ACTION_RECEIVE;
}

/* Only its content tells which message such a receive is of. An expired `after` is no message. */
static bool is_anonymous_receive(const MessageTracker *tracker, EventId event)
{
    const End *end = end_at(tracker, event);
    return end->has_content && !end->has_reference && !end->has_recorded_sender &&
           !end->named_party && end->kind != MESSAGE_TIMEOUT && is_receive(tracker, event);
}

static uint64_t key_of_receive(const MessageTracker *tracker, EventId receive)
{
    return etf_mix(*ends_content(&tracker->ends, receive), process_of(tracker->basics, receive));
}

/* A message from a timer or an untraced process has no send. If its receive was paired with the
 * send of an equal message, a later receive is left over, so each pair before that is a guess.
 * This keeps the receives that are left over after such a pair. */
static void find_untraced_rivals(MessageTracker *tracker)
{
    Table unsent = { 0 };
    table_clear(&tracker->latest_unsent);
    for (EventId event = tracker->review.last_reviewed; event; event--) {
        if (!is_anonymous_receive(tracker, event))
            continue;
        uint64_t key = key_of_receive(tracker, event);
        EventId latest = table_get(&unsent, key);
        if (!latest && !review_partner(&tracker->review, event))
            table_set(&unsent, key, event);
        else if (latest && review_partner(&tracker->review, event))
            table_set(&tracker->latest_unsent, key, latest);
    }
    table_clear(&unsent);
}

/* Receives are also left over if the sender's node was traced for a shorter time. */
static bool has_untraced_rival(const MessageTracker *tracker, EventId send, EventId receive)
{
    if (tracker->latest_unsent.used == 0 || !is_anonymous_receive(tracker, receive))
        return false;
    EventId left_over = table_get(&tracker->latest_unsent, key_of_receive(tracker, receive));
    return receive < left_over &&
           (on_one_system(tracker, send, receive) ||
            left_over < messages_latest_send(tracker, process_of(tracker->basics, send)));
}

void messages_review(MessageTracker *tracker, bool is_final)
{
    uint32_t events = event_log_latest(tracker->basics->log),
             reviewed = tracker->review.last_reviewed;
    if (events > reviewed &&
        (is_final || events < ALWAYS_REVIEWED || events - reviewed > reviewed / REVIEW_GROWTH)) {
        review_run(&tracker->review);
        find_untraced_rivals(tracker);
    }
}

EventId messages_last_reviewed(const MessageTracker *tracker)
{
    return tracker->review.last_reviewed;
}

const Clocks *messages_clocks(const MessageTracker *tracker)
{
    return &tracker->review.clocks.proved;
}

/* A send knows best whom it is for. A receive's hint may name the wrong one, as after a forward. */
NamingId messages_other_party(const MessageTracker *tracker, EventId event)
{
    NamingId named = end_at(tracker, event)->named_party;
    EventId partner = review_partner(&tracker->review, event);
    return partner && (!named || is_receive(tracker, event)) ? who_of(tracker, partner) : named;
}

NamingId messages_recipient(const MessageTracker *tracker, EventId event)
{
    return is_receive(tracker, event) ? who_of(tracker, event)
                                      : messages_other_party(tracker, event);
}

bool messages_is_full_send(const MessageTracker *tracker, EventId event)
{
    return end_at(tracker, event)->has_content && !is_receive(tracker, event);
}

bool messages_is_full_receive(const MessageTracker *tracker, EventId event)
{
    return end_at(tracker, event)->has_content && is_receive(tracker, event);
}

EventId messages_partner(const MessageTracker *tracker, EventId event)
{
    return review_partner(&tracker->review, event);
}

uint64_t messages_content(const MessageTracker *tracker, EventId event)
{
    return *ends_content(&tracker->ends, event);
}

TraceMessageKind messages_kind(const MessageTracker *tracker, EventId event)
{
    return end_at(tracker, event)->kind;
}

bool messages_has_reference(const MessageTracker *tracker, EventId event)
{
    return end_at(tracker, event)->has_reference;
}

uint64_t messages_unknown_name(const MessageTracker *tracker, EventId send)
{
    const Address *address = ends_address(&tracker->ends, send);
    return address->name ? key_of_pair(address->name, address->node) : 0;
}

bool messages_is_timeout(const MessageTracker *tracker, EventId event)
{
    const End *end = end_at(tracker, event);
    return end->kind == MESSAGE_TIMEOUT && !end->partner && !end->named_party &&
           is_receive(tracker, event);
}

bool messages_shows_sends(const MessageTracker *tracker, ProcessId process)
{
    return correspondent_at(tracker, process)->latest_send != NO_EVENT;
}

EventId messages_latest_send(const MessageTracker *tracker, ProcessId process)
{
    return correspondent_at(tracker, process)->latest_send;
}

bool messages_shows_receives(const MessageTracker *tracker, ProcessId process)
{
    return correspondent_at(tracker, process)->latest_receive != NO_EVENT;
}

/* CPU time is a scheduler's own, and monotonic time a system's. */
static int64_t delivery_time(const MessageTracker *tracker, EventId sent, EventId received)
{
    TraceClock clock = event_log_at(tracker->basics->log, sent)->clock;
    bool comparable = clock == CLOCK_WALL ||
                      (clock == CLOCK_SINCE_START && on_one_system(tracker, sent, received));
    return comparable ? event_log_time_between(tracker->basics->log, sent, received) : NO_DURATION;
}

/* If the last of a run of early sends was never received, then the first may have arrived unseen,
 * and each of the others is paired with the receive of the one after it. */
static bool could_be_shifted(const MessageTracker *tracker, EventId send)
{
    EventId last = early_sends_last_in_run(&tracker->ends.early, send);
    return last && !end_at(tracker, last)->partner;
}

/* The doubts about a pair that no review has changed. */
static Guesses first_guesses(const MessageTracker *tracker, EventId sent, EventId received,
                             bool complete)
{
    const End *send = end_at(tracker, sent);
    Guesses guesses = send->guesses;
    if (complete && could_be_shifted(tracker, sent))
        guesses |= guess_bit(GUESS_UNTRACED_ARRIVAL);
    /* Only a review can tell whether the message repeats, and how the two clocks stand. */
    bool is_reviewed = complete && MAX(sent, received) <= tracker->review.last_reviewed;
    if (!is_reviewed && !guesses && !send->has_reference && !send->is_unique &&
        !on_one_system(tracker, sent, received))
        guesses |= guess_bit(GUESS_UNREVIEWED);
    return guesses;
}

bool messages_shows_skew(const MessageTracker *tracker, EventId event)
{
    return review_skew(&tracker->review, event) != NULL;
}

Guesses messages_find(const MessageTracker *tracker, EventId event, bool complete,
                      MessageFindings *found)
{
    const End *end = end_at(tracker, event);
    const Revision *revision = review_of(&tracker->review, event);
    EventId partner = review_partner(&tracker->review, event);
    bool receiving = is_receive(tracker, event);
    *found = (MessageFindings){ .delivery_time = NO_DURATION,
                                .is_timeout = messages_is_timeout(tracker, event) };
    const ClockOffset *skew = review_skew(&tracker->review, event);
    if (skew)
        found->skew = *skew;
    /* A send that is not paired has made no guess. A receive may have, about its sender. */
    if (!partner && end->party_is_match_result)
        return guess_bit(GUESS_MATCHED_SENDER);
    if (!partner && receiving && end->party_is_guess)
        return guess_bit(trace_is_request(end->kind) ? GUESS_FORWARDED : GUESS_REPLIER);
    if (!partner)
        return 0;

    EventId sent = receiving ? partner : event, received = receiving ? event : partner;
    Guesses guesses =
        revision->is_revised ? revision->guesses : first_guesses(tracker, sent, received, complete);
    if (complete && !guesses && has_untraced_rival(tracker, sent, received))
        guesses = guess_bit(GUESS_UNTRACED_RIVAL);
    found->delivery_time = delivery_time(tracker, sent, received);
    found->paired_by_content =
        !end_at(tracker, sent)->named_party && !end_at(tracker, sent)->is_unique;
    found->receive_named_sender = end_at(tracker, received)->named_party != NO_NAMING;
    if (receiving)
        found->sent_in = event_log_frame(tracker->basics->log, sent);
    else if (end->is_provisional && !complete)
        guesses &= ~guess_bit(GUESS_RECEIVED_FIRST);
    else
        found->received_in = event_log_frame(tracker->basics->log, received);
    return guesses;
}
