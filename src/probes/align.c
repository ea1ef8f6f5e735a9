/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probes/align.h"

#include <stdlib.h>

/* A local probe fires about this long after its dbg event. */
#define USUAL_DELAY 2000

/* dbg's times are cut to microseconds, and the delay varies. */
#define JITTER 1500

#define NEAR 20000
#define PAUSE (2 * NEAR)
#define FARTHEST_IN_RUN 10000000
#define CONVINCING_RUN 3
#define SPARSE 10
#define MOST_CANDIDATES 20000
#define MOST_SAMPLES 300

#define ITEM(array, index) (&g_array_index(array, AlignItem, index))

/* How many items are at or before this time. */
static guint count_until(const GArray *items, int64_t ns)
{
    guint low = 0, high = items->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (ITEM(items, middle)->ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool compatible(const AlignItem *send, const AlignItem *probe)
{
    return !send->recipient || !probe->recipient || send->recipient == probe->recipient;
}

typedef struct {
    const AlignItem *send;
    const GArray *probes;
} Sample;

/* How far the nearest fitting probe is from where `offset` expects it; NEAR if there is none. */
static int64_t error_of(const Sample *sample, int64_t offset)
{
    int64_t expected = sample->send->ns + offset, best = NEAR;
    guint next = count_until(sample->probes, expected);
    for (guint i = next > 0 ? next - 1 : 0; i <= next && i < sample->probes->len; i++) {
        int64_t error = ITEM(sample->probes, i)->ns - expected;
        if (llabs(error) < llabs(best) && compatible(sample->send, ITEM(sample->probes, i)))
            best = error;
    }
    return best;
}

/* In a steady burst any offset fits, so the samples are spread evenly over the senders, ends
 * included. */
static GArray *take_samples(const GPtrArray *lanes)
{
    GArray *samples = g_array_new(false, false, sizeof(Sample));
    g_autoptr(GPtrArray) usable = g_ptr_array_new();
    for (guint i = 0; i < lanes->len; i++) {
        const AlignLane *lane = lanes->pdata[i];
        if (!lane->remote && lane->sends->len > 0 && lane->probes->len > 0)
            g_ptr_array_add(usable, lanes->pdata[i]);
    }
    for (guint i = 0; i < usable->len; i += 1 + usable->len / MOST_SAMPLES) {
        const AlignLane *lane = usable->pdata[i];
        guint count = MIN(lane->sends->len, MAX(MOST_SAMPLES / usable->len, 2));
        for (guint taken = 0; taken < count; taken++) {
            Sample sample = { ITEM(lane->sends,
                                   (uint64_t)taken * (lane->sends->len - 1) / MAX(count - 1, 1)),
                              lane->probes };
            g_array_append_val(samples, sample);
        }
    }
    return samples;
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

/* Each sample proposes the offsets that would put it on one of its sender's probes, and all vote.
 */
static int64_t elect_offset(const GArray *samples)
{
    int64_t best = 0, least_error = INT64_MAX, budget = MOST_CANDIDATES;
    for (guint round = 0; round < samples->len && budget > 0; round++) {
        const Sample *proposer = &g_array_index(samples, Sample, round * 7919u % samples->len);
        /* Past the budget, the probes around the logs' own idea of the time are the likeliest. */
        guint middle = count_until(proposer->probes, proposer->send->ns),
              reach = MOST_CANDIDATES / 4;
        for (guint i = middle > reach ? middle - reach : 0;
             i < MIN(proposer->probes->len, middle + reach); i++, budget--) {
            int64_t offset = ITEM(proposer->probes, i)->ns - proposer->send->ns, error = 0;
            for (guint voter = 0; voter < samples->len && error < least_error; voter++)
                error += llabs(error_of(&g_array_index(samples, Sample, voter), offset));
            if (error < least_error) {
                least_error = error;
                best = offset;
            }
        }
    }
    return best;
}

typedef struct {
    int64_t offset; /* of the usual probe */
    int64_t early;  /* how much sooner than that one can come: a cold cache delays the usual one */
} Fit;

/* Whether chance would hardly have put a probe this near. */
static bool is_telling(const Sample *sample, int64_t offset, int64_t error)
{
    int64_t ns = sample->send->ns + offset, room = SPARSE * llabs(error);
    return llabs(error) <= JITTER ||
           (llabs(error) < NEAR &&
            count_until(sample->probes, ns + room) - count_until(sample->probes, ns - room) == 1);
}

/* False if too few samples agree for the two files to be of one run. */
static bool learn_fit(const GPtrArray *lanes, Fit *fit)
{
    g_autoptr(GArray) samples = take_samples(lanes),
                      errors = g_array_new(false, false, sizeof(int64_t));
    guint covered = 0, close = 0, telling = 0;
    fit->offset = elect_offset(samples);
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        int64_t error = error_of(sample, fit->offset), expected = sample->send->ns + fit->offset;
        covered += expected + NEAR > ITEM(sample->probes, 0)->ns &&
                   expected - NEAR < ITEM(sample->probes, sample->probes->len - 1)->ns;
        if (llabs(error) < NEAR)
            g_array_append_val(errors, error);
    }
    if (errors->len == 0)
        return false;
    g_array_sort(errors, compare_times);
    int64_t median = g_array_index(errors, int64_t, errors->len / 2),
            spread = median - g_array_index(errors, int64_t, errors->len / 20);
    fit->offset += median;
    fit->early = JITTER + (spread > JITTER ? spread : 0);
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        int64_t error = error_of(sample, fit->offset);
        close += llabs(error) <= JITTER;
        telling += is_telling(sample, fit->offset, error);
    }
    return telling >= MIN(CONVINCING_RUN, samples->len) &&
           (2 * close >= covered || 5 * telling >= 4 * covered);
}

/* By time alone: a sender's dbg event and its probe alternate. */
static uint32_t send_by_time(const AlignLane *lane, const AlignItem *probe, const Fit *fit)
{
    int64_t ns = probe->ns - fit->offset;
    guint index =
        lane->remote ? count_until(lane->sends, ns) : count_until(lane->sends, ns + fit->early) - 1;
    bool fits = index < lane->sends->len && compatible(ITEM(lane->sends, index), probe) &&
                llabs(ns - ITEM(lane->sends, index)->ns) < FARTHEST_IN_RUN;
    return fits ? index : NOT_JOINED;
}

static bool stands_alone(const AlignLane *lane, const AlignItem *probe, int64_t offset)
{
    int64_t ns = probe->ns - offset, distance = llabs(ns - ITEM(lane->sends, probe->send)->ns),
            room = 2 * distance + 2 * JITTER;
    return distance < (lane->remote ? 10 : 2) * NEAR &&
           count_until(lane->sends, ns + room) - count_until(lane->sends, ns - room) == 1;
}

/* Between two certain joins with as many probes as sends, none was lost, and order decides. */
static size_t fill_between(const AlignLane *lane, guint first, guint last)
{
    uint32_t start = ITEM(lane->probes, first)->send;
    bool all_there = ITEM(lane->probes, last)->send - start == last - first;
    for (guint i = first + 1; i < last && all_there; i++)
        all_there = compatible(ITEM(lane->sends, start + i - first), ITEM(lane->probes, i));
    for (guint i = first + 1; i < last && all_there; i++)
        ITEM(lane->probes, i)->send = start + i - first;
    return all_there ? last - first - 1 : 0;
}

/* Within a burst, an offset that is wrong by one send fits as well as the right one. Its ends tell:
 * with no probe lost, order decides; otherwise the times must not run past either end. */
static void check_burst(const AlignLane *lane, guint start, guint end, int64_t offset)
{
    AlignItem *probes = ITEM(lane->probes, start);
    guint count = end - start, first = count_until(lane->sends, probes[0].ns - offset - NEAR),
          after = count_until(lane->sends, probes[count - 1].ns - offset + NEAR);
    /* A send left over from before may be that of the first probe, which then was just held up. */
    bool fresh = first == 0 || (start > 0 && probes[-1].send == first - 1) ||
                 probes[0].ns - offset - ITEM(lane->sends, first - 1)->ns > FARTHEST_IN_RUN;
    bool whole = fresh && after - first == count;
    for (guint i = 0; i < count && whole; i++)
        whole = compatible(ITEM(lane->sends, first + i), &probes[i]);
    bool overruns = after - first > count && count > 1 &&
                    ((fresh && (probes[0].send == NOT_JOINED || probes[0].send < first)) ||
                     probes[count - 2].send == after - 1);
    for (guint i = 0; i < count && (whole || overruns); i++) {
        probes[i].send = whole ? first + i : NOT_JOINED;
        probes[i].by_order = whole;
    }
}

static void check_bursts(const AlignLane *lane, int64_t offset)
{
    const GArray *probes = lane->probes;
    for (guint start = 0, end = 1; end <= probes->len; end++) {
        if (end < probes->len && ITEM(probes, end)->ns - ITEM(probes, end - 1)->ns <= PAUSE)
            continue;
        check_burst(lane, start, end, offset);
        start = end;
    }
}

/* Other joins are certain where time and order agree for a run of probes, or no other send is near.
 */
static size_t join_lane(const AlignLane *lane, const Fit *fit)
{
    const GArray *probes = lane->probes;
    size_t joined = 0;
    for (guint i = 0; i < probes->len; i++)
        ITEM(probes, i)->send = send_by_time(lane, ITEM(probes, i), fit);
    if (!lane->remote)
        check_bursts(lane, fit->offset);
    for (guint start = 0, end, latest = NOT_JOINED; start < probes->len; start = end) {
        uint32_t first = ITEM(probes, start)->send;
        for (end = start + 1; end < probes->len && first != NOT_JOINED &&
                              ITEM(probes, end)->send == first + (end - start);)
            end++;
        /* A run that starts on a send that is taken may be off by one all the way. */
        bool convincing = end - start >= CONVINCING_RUN &&
                          (latest == NOT_JOINED || first > ITEM(probes, latest)->send);
        for (guint i = start; i < end; i++) {
            AlignItem *probe = ITEM(probes, i);
            if (first == NOT_JOINED ||
                (latest != NOT_JOINED && probe->send <= ITEM(probes, latest)->send) ||
                (!convincing && !probe->by_order && !stands_alone(lane, probe, fit->offset))) {
                probe->send = NOT_JOINED;
                continue;
            }
            joined += 1 + (latest == NOT_JOINED ? 0 : fill_between(lane, latest, i));
            latest = i;
        }
    }
    return joined;
}

static int compare_items(gconstpointer left, gconstpointer right)
{
    return compare_times(&((const AlignItem *)left)->ns, &((const AlignItem *)right)->ns);
}

size_t trace_align(const GPtrArray *lanes, int64_t *offset)
{
    size_t joined = 0;
    Fit fit;
    /* A process that changes scheduler can have its lines out of order. */
    for (guint i = 0; i < lanes->len; i++)
        g_array_sort(((const AlignLane *)lanes->pdata[i])->probes, compare_items);
    if (!learn_fit(lanes, &fit))
        return 0;
    for (guint i = 0; i < lanes->len; i++)
        joined += join_lane(lanes->pdata[i], &fit);
    *offset = fit.offset - USUAL_DELAY;
    return joined;
}

const AlignItem *trace_aligned_send(const AlignLane *lane, const AlignItem *probe)
{
    const AlignItem *found =
        lane->probes->len > 0
            ? bsearch(probe, lane->probes->data, lane->probes->len, sizeof *probe, compare_items)
            : NULL;
    return found && found->send != NOT_JOINED ? ITEM(lane->sends, found->send) : NULL;
}
