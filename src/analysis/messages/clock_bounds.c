/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/clock_bounds.h"

/* Fewer sends than this have no rhythm to speak of. */
#define FEWEST_FOR_LANDMARK 5

/* So many different messages do not all repeat just outside the trace. */
#define FEWEST_SINGLES 4

/* Away from the messages that were compared, clocks may drift by one part in this many. Quartz
 * that nothing corrects stays within about half of that. */
#define DRIFT_DIVISOR 10000

void clock_bounds_clear(ClockBounds *bounds)
{
    clocks_clear(&bounds->proved);
    clocks_clear(&bounds->counted);
    clocks_clear(&bounds->counted_singles);
    table_clear(&bounds->landmarks);
}

static void note(Clocks *clocks, const Inbox *inbox, const Letter *letter, const Arrival *arrival)
{
    clocks_note(clocks, inbox->clock, (ClockReading){ letter->node, letter->stamp, letter->event },
                (ClockReading){ inbox->node, arrival->stamp, arrival->event });
}

static const Letter *first_from(const Letter *letter, bool is_remote)
{
    while (letter && letter->is_remote != is_remote)
        letter = letter->next_equal;
    return letter;
}

static bool has_one_remote_system(const Batch *batch)
{
    const Letter *first = first_from(batch->first_letter, true);
    for (const Letter *letter = first; letter; letter = first_from(letter->next_equal, true)) {
        if (letter->system != first->system)
            return false;
    }
    return true;
}

/* Each receive that the local sends so far cannot explain needs one more from the other node. */
static void count(ClockBounds *bounds, const Inbox *inbox, const Batch *batch)
{
    const Letter *local = first_from(batch->first_letter, false);
    const Letter *remote = first_from(batch->first_letter, true);
    uint32_t unused = 0;
    for (const Arrival *at = batch->first_arrival; at && remote; at = at->next_equal) {
        for (; local && local->stamp <= at->stamp; local = first_from(local->next_equal, false))
            unused++;
        if (unused > 0) {
            unused--;
        } else {
            note(&bounds->counted, inbox, remote, at);
            remote = first_from(remote->next_equal, true);
        }
    }
}

/* By how much the longest pause between the remote sends exceeds every other. If that is more than
 * the offset's uncertainty, the sends fit the receives in only one way. */
static int64_t landmark_of(const Batch *batch)
{
    int64_t longest = 0, second = 0;
    uint32_t sends = 1;
    const Letter *letter = first_from(batch->first_letter, true), *next;
    for (; (next = first_from(letter->next_equal, true)); letter = next, sends++) {
        int64_t pause = next->stamp - letter->stamp;
        second = MAX(second, MIN(longest, pause));
        longest = MAX(longest, pause);
    }
    return sends >= FEWEST_FOR_LANDMARK ? longest - second : 0;
}

static void add_batch(ClockBounds *bounds, const Inbox *inbox, const Batch *batch)
{
    const Letter *remote = first_from(batch->first_letter, true);
    if (batch_is_single(batch) && batch->has_reference) {
        note(&bounds->proved, inbox, remote, batch->first_arrival);
        return;
    }
    if (batch_is_single(batch))
        note(&bounds->counted_singles, inbox, remote, batch->first_arrival);
    count(bounds, inbox, batch);
    uint64_t key = key_of_nodes(remote->node, inbox->node);
    uint32_t landmark = (uint32_t)MIN(landmark_of(batch) / 1000, (int64_t)UINT32_MAX);
    if (landmark > table_get(&bounds->landmarks, key))
        table_set(&bounds->landmarks, key, landmark);
}

void clock_bounds_add(ClockBounds *bounds, const Inbox *inbox)
{
    for (uint32_t i = 0; i < inbox->batch_count; i++) {
        const Batch *batch = &inbox->batches[i];
        bool is_addressed = !batch->has_unknown_address || batch_is_single(batch);
        if (batch->has_remote_sender && batch->letters == batch->arrivals && is_addressed &&
            has_one_remote_system(batch))
            add_batch(bounds, inbox, batch);
    }
}

void clock_bounds_conclude(ClockBounds *bounds)
{
    for (uint32_t i = 0; i < bounds->counted.count; i++) {
        const ClockOffset *counted = &bounds->counted.offsets[i];
        const char *base = counted->base.node, *other = counted->other.node;
        ClockOffset proved = clocks_between(&bounds->proved, base, other);
        int64_t width = time_sum(MIN(offset_most(counted), offset_most(&proved)),
                                 -MAX(offset_least(counted), offset_least(&proved)));
        if (offset_is_bounded(&proved) || width < 0 || width == UNBOUNDED ||
            MIN(offset_most(counted), offset_most(&proved)) == UNBOUNDED)
            continue;
        if (table_get(&bounds->landmarks, key_of_nodes(base, other)) > width / 1000 ||
            clocks_between(&bounds->counted_singles, base, other).messages >= FEWEST_SINGLES)
            clocks_add(&bounds->proved, counted);
    }
}

static void put_on_clock(Letter *letter, const ClockOffset *offset, const ClockOffset *counted)
{
    int64_t least = offset_least(offset), most = offset_most(offset);
    int64_t fastest = most != UNBOUNDED ? most : offset_most(counted);
    int64_t outside = MAX(offset->base.first - letter->stamp, letter->stamp - offset->base.last);
    int64_t drift = MAX(outside, 0) / DRIFT_DIVISOR;
    /* Bounds that cross show some of the drift, and there may be as much again. */
    if (least > most) {
        int64_t shown = time_sum(least, -most);
        drift = time_sum(drift, time_sum(shown, shown));
    }
    letter->earliest = time_sum(time_sum(least, -drift), letter->stamp);
    letter->latest = time_sum(time_sum(most, drift), letter->stamp);
    letter->likely = time_sum(letter->stamp, fastest != UNBOUNDED ? fastest : 0);
    letter->likely = MAX(letter->likely, time_sum(MIN(least, most), letter->stamp));
}

void clock_bounds_apply(const ClockBounds *bounds, Inbox *inbox)
{
    ClockOffset offset = { 0 }, counted = { 0 };
    const char *node = NULL;
    for (uint32_t i = 0; i < inbox->letter_count; i++) {
        Letter *letter = &inbox->letters[i];
        if (!letter->is_remote)
            continue;
        if (letter->node != node) {
            node = letter->node;
            offset = clocks_between(&bounds->proved, node, inbox->node);
            counted = clocks_between(&bounds->counted, node, inbox->node);
        }
        put_on_clock(letter, &offset, &counted);
    }
}
