/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/inbox.h"

#include "analysis/messages/interleavings.h"

#include <stdlib.h>

/* A process fetches all that waits for it at once. So receives that are further apart than this
 * are of two fetches, and a message that is this much older than a fetch was there for it. */
#define LONGEST_FETCH_NS 10000000

static int compare_letters(const void *left, const void *right)
{
    const Letter *one = left, *other = right;
    if (one->likely != other->likely)
        return one->likely < other->likely ? -1 : 1;
    return (one->event > other->event) - (one->event < other->event);
}

void inbox_arrange(Inbox *inbox)
{
    if (inbox->letter_count > 1)
        qsort(inbox->letters, inbox->letter_count, sizeof(Letter), compare_letters);
    for (uint32_t i = 0; i < inbox->batch_count; i++)
        inbox->batches[i] = (Batch){ .has_reference = inbox->batches[i].has_reference };

    for (uint32_t i = inbox->letter_count; i-- > 0;) {
        Letter *letter = &inbox->letters[i];
        Batch *batch = letter->batch;
        letter->next_equal = batch->first_letter;
        batch->first_letter = letter;
        batch->letters++;
        batch->has_several_senders |=
            letter->next_equal && letter->next_equal->sender != letter->sender;
        batch->has_remote_sender |= letter->is_remote;
        batch->has_unknown_clock |= letter->earliest == -UNBOUNDED || letter->latest == UNBOUNDED;
        batch->has_unknown_address |= letter->has_unknown_address;
    }
    for (uint32_t i = inbox->arrival_count; i-- > 0;) {
        Arrival *arrival = &inbox->arrivals[i];
        arrival->next_equal = arrival->batch->first_arrival;
        arrival->batch->first_arrival = arrival;
        arrival->batch->arrivals++;
    }
}

bool batch_needs_clock(const Batch *batch)
{
    if (!batch->has_remote_sender || batch_is_single(batch))
        return false;
    return batch->has_several_senders || batch->letters != batch->arrivals ||
           !batch->first_letter->has_whole_history;
}

static void doubt_batch(Batch *batch, Guesses guesses)
{
    for (Arrival *arrival = batch->first_arrival; arrival; arrival = arrival->next_equal)
        arrival->guesses |= guesses;
}

/* The last stamp of the first fetch that the trace shows. */
static int64_t end_of_first_fetch(const Inbox *inbox)
{
    uint32_t last = 0;
    while (last + 1 < inbox->arrival_count &&
           inbox->arrivals[last + 1].stamp - inbox->arrivals[last].stamp < LONGEST_FETCH_NS)
        last++;
    return inbox->arrivals[last].stamp;
}

static int64_t uncertainty_of(const Letter *letter)
{
    return time_sum(letter->latest, -letter->earliest);
}

/* The tracing of two nodes never starts at one moment. What another node sent well before the
 * receiver was traced, and the first fetch did not bring, had arrived already. */
static void pass_over_unseen(const Inbox *inbox, Batch *batch, int64_t fetched)
{
    uint32_t sent = 0, received = 0;
    for (const Letter *at = batch->first_letter; at && at->earliest <= fetched; at = at->next_equal)
        sent++;
    for (const Arrival *at = batch->first_arrival; at && at->stamp <= fetched; at = at->next_equal)
        received++;

    for (Letter *letter = batch->first_letter; sent > received; letter = letter->next_equal) {
        int64_t allowance = time_sum(uncertainty_of(letter), LONGEST_FETCH_NS);
        if (!letter->is_remote || time_sum(letter->latest, allowance) >= inbox->traced_since)
            break;
        letter->arrived_unseen = true;
        sent--;
    }
    /* In steady traffic no fetch ends, and some that are missing may have been under way. */
    if (batch->first_letter && batch->first_letter->arrived_unseen && received > 1)
        doubt_batch(batch, guess_bit(GUESS_UNTRACED_ARRIVAL));
}

/* Where nothing bounds the clocks, they are believed as far as there are receives to spare. */
static void pass_over_spare_arrivals(Batch *batch)
{
    Arrival *arrival = batch->first_arrival;
    for (uint32_t left = batch->arrivals; left > batch->letters; left--) {
        if (arrival->stamp >= batch->first_letter->likely)
            break;
        arrival = arrival->next_equal;
    }
    int64_t passed = arrival == batch->first_arrival ? -UNBOUNDED : arrival->stamp;
    for (Letter *letter = batch->first_letter; letter; letter = letter->next_equal) {
        if (letter->earliest == -UNBOUNDED)
            letter->earliest = passed;
    }
}

/* What fitted no order of the mailbox is still paired where the times allow, as a guess. */
static void pair_leftovers(Batch *batch)
{
    Letter *letter = batch->first_letter;
    for (Arrival *arrival = batch->first_arrival; arrival; arrival = arrival->next_equal) {
        while (letter && (letter->arrival || letter->arrived_unseen))
            letter = letter->next_equal;
        if (letter && !arrival->letter && letter->earliest <= arrival->stamp) {
            arrival->letter = letter;
            letter->arrival = arrival;
            arrival->guesses |= batch_doubt(batch);
        }
    }
}

/* A receive that is left over had a sender that is not traced. That message may have been an
 * earlier one, if the clocks leave room for the traced one to be the next. */
static void doubt_before_spare_arrival(Batch *batch)
{
    const Arrival *last_spare = NULL;
    for (const Arrival *arrival = batch->first_arrival; arrival; arrival = arrival->next_equal)
        last_spare = arrival->letter ? last_spare : arrival;
    for (Arrival *at = batch->first_arrival; last_spare && at != last_spare; at = at->next_equal) {
        const Letter *letter = at->letter;
        if (letter && letter->is_remote &&
            at->next_equal->stamp <= time_sum(letter->latest, uncertainty_of(letter)))
            at->guesses |= guess_bit(GUESS_CLOCKS);
    }
}

/* If the last send was never received, the first may have arrived before the receiver was traced,
 * and each receive would then belong to the send after its own. That ends where the next send is
 * too late for it. */
static void doubt_after_early_letter(const Inbox *inbox, Batch *batch)
{
    const Letter *first = batch->first_letter;
    while (first && first->arrived_unseen)
        first = first->next_equal;
    const Letter *last = first;
    while (last && last->next_equal)
        last = last->next_equal;
    if (!first || last->arrival || first->earliest >= inbox->traced_since)
        return;
    for (const Letter *at = first; at->arrival && at->next_equal->earliest <= at->arrival->stamp;
         at = at->next_equal)
        at->arrival->guesses |= guess_bit(GUESS_UNTRACED_ARRIVAL);
}

static void judge(const Inbox *inbox, Batch *batch)
{
    pair_leftovers(batch);
    if (batch->has_unknown_clock && batch_needs_clock(batch)) {
        doubt_batch(batch, guess_bit(GUESS_CLOCKS));
        if (batch->has_several_senders)
            doubt_batch(batch, guess_bit(GUESS_EQUAL_MESSAGES));
    } else {
        doubt_before_spare_arrival(batch);
        doubt_after_early_letter(inbox, batch);
    }
    if (batch->has_unknown_address && batch->letters > 1)
        doubt_batch(batch, batch_doubt(batch));
}

void inbox_pair(Inbox *inbox)
{
    if (inbox->arrival_count == 0)
        return;
    int64_t fetched = end_of_first_fetch(inbox);
    Batch *end = inbox->batches + inbox->batch_count;
    for (Batch *batch = inbox->batches; batch < end; batch++) {
        if (batch->letters == 0 || batch->arrivals == 0 || batch_is_single(batch))
            continue;
        if (batch->has_unknown_clock)
            pass_over_spare_arrivals(batch);
        else
            pass_over_unseen(inbox, batch, fetched);
    }
    interleavings_pair(inbox);
    for (Batch *batch = inbox->batches; batch < end; batch++) {
        if (batch->letters > 0 && batch->arrivals > 0)
            judge(inbox, batch);
    }
}
