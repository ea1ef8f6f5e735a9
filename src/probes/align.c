/* The alignment has two stages.
 *
 * First it learns the offset between the two clocks (learn_fit). It samples a few hundred local
 * sends, tries offsets that would put one of them on a probe of the same sender, and keeps the
 * offset that leaves all the samples nearest to probes. If even that one fits badly, the logs are
 * taken to be of different runs and nothing is joined.
 *
 * Then it joins each lane by itself (join_lane). Every probe is first given the send that its time
 * suggests. In a burst, sends can be closer together than the times are exact, so such a guess is
 * kept only if something confirms it:
 *
 * - the burst has as many probes as sends, so that order decides;
 * - several probes in a row were given consecutive sends; or
 * - no other send is near.
 *
 * A gap between two kept joins is filled in order, if it has as many probes as sends. Any other
 * probe is left alone, since a wrong message is worse than none. All times are in nanoseconds.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "probes/align.h"

#include <stdlib.h>

/* A local probe fires about this long after its dbg event. */
#define USUAL_DELAY 2000

/* How far a probe usually is, at most, from its expected time. dbg's times are cut to microseconds,
 * and the delay varies. */
#define JITTER 1500

/* A probe that is this far from its expected time, or farther, does not support an offset. */
#define NEAR 20000
/* A longer gap between two probes ends a burst. */
#define PAUSE (2 * NEAR)
/* A probe is never matched by time to a send that is farther away than this. */
#define LONGEST_DELAY 10000000
/* This many matches are taken to be no accident, both for probes in a row that have consecutive
 * sends and for samples that support the offset. */
#define CONVINCING_RUN 3
/* A probe beyond JITTER still supports the offset if no other is within this many times its
 * error. */
#define SPARSE 10
/* Roughly how many offsets are tried, and how many sends are sampled to judge each. Together they
 * bound the time that learning the offset takes. */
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

/* Whether the recipients could be the same. */
static bool compatible(const AlignItem *send, const AlignItem *probe)
{
    return !send->recipient || !probe->recipient || send->recipient == probe->recipient;
}

/* A send that helps to find the offset, with all the probes of its lane. */
typedef struct {
    const AlignItem *send;
    const GArray *probes;
} Sample;

/* How much later than `offset` predicts the sample's nearest probe is; negative if it is earlier.
 * Only the probes just before and after that time count, and only if their recipient is compatible.
 * Returns NEAR if neither is nearer than that. */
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

/* Picks sends from the local lanes. In the middle of a steady burst many offsets fit equally well,
 * so the samples are spread evenly over the senders and include the first and last send of each. */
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

/* Returns the offset that gives the least total error over all samples. The candidates come from
 * one sample after another: each offset that would put it exactly on a probe of its lane. */
static int64_t elect_offset(const GArray *samples)
{
    int64_t best = 0, least_error = INT64_MAX, budget = MOST_CANDIDATES;
    for (guint round = 0; round < samples->len && budget > 0; round++) {
        /* Only a few samples may get a turn, so a prime stride spreads the turns over the lanes. */
        const Sample *proposer = &g_array_index(samples, Sample, round * 7919u % samples->len);
        /* If the lane has too many probes to try, those nearest to the send's own time are tried,
         * since the two clocks often nearly agree. */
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

/* How the times of the probes relate to those of their sends. */
typedef struct {
    int64_t offset; /* a probe's time minus its send's, as a median */
    /* How much sooner than `offset` predicts a probe may come. This can be well over JITTER,
     * because the median probe may have been delayed by a cold cache while others were not. */
    int64_t early;
} Fit;

/* Whether a sample is evidence for the offset: its probe is within JITTER, or is near and so
 * isolated that chance would hardly have put it there. */
static bool is_telling(const Sample *sample, int64_t offset, int64_t error)
{
    int64_t ns = sample->send->ns + offset, room = SPARSE * llabs(error);
    return llabs(error) <= JITTER ||
           (llabs(error) < NEAR &&
            count_until(sample->probes, ns + room) - count_until(sample->probes, ns - room) == 1);
}

/* Elects an offset and refines it by the median error. Returns false if too few samples agree with
 * it for the two logs to be of one run. */
static bool learn_fit(const GPtrArray *lanes, Fit *fit)
{
    g_autoptr(GArray) samples = take_samples(lanes),
                      errors = g_array_new(false, false, sizeof(int64_t));
    guint covered = 0, close = 0, telling = 0;
    fit->offset = elect_offset(samples);
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        int64_t error = error_of(sample, fit->offset), expected = sample->send->ns + fit->offset;
        /* The probe log may cover less time than the trace. A sample outside it could not have a
         * probe, and so does not count against the offset. */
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
    /* Of the covered samples, half must be very close to a probe, or four in five be telling. */
    return telling >= MIN(CONVINCING_RUN, samples->len) &&
           (2 * close >= covered || 5 * telling >= 4 * covered);
}

/* Guesses a probe's send from its time alone. A sender's dbg events and probes alternate, so that
 * is the last send before a local probe, or the first send after a remote one. */
static uint32_t send_by_time(const AlignLane *lane, const AlignItem *probe, const Fit *fit)
{
    int64_t ns = probe->ns - fit->offset;
    guint index =
        lane->remote ? count_until(lane->sends, ns) : count_until(lane->sends, ns + fit->early) - 1;
    bool fits = index < lane->sends->len && compatible(ITEM(lane->sends, index), probe) &&
                llabs(ns - ITEM(lane->sends, index)->ns) < LONGEST_DELAY;
    return fits ? index : NOT_JOINED;
}

/* Whether the send that a probe was given is near it, and every other send is more than twice as
 * far away. A remote probe may be farther from its send, since the offset was learned locally. */
static bool stands_alone(const AlignLane *lane, const AlignItem *probe, int64_t offset)
{
    int64_t ns = probe->ns - offset, distance = llabs(ns - ITEM(lane->sends, probe->send)->ns),
            room = 2 * distance + 2 * JITTER;
    return distance < (lane->remote ? 10 : 2) * NEAR &&
           count_until(lane->sends, ns + room) - count_until(lane->sends, ns - room) == 1;
}

/* `first` and `last` are probes whose joins are certain. If there are as many probes as sends
 * between them, none was lost, and they are joined in order. Returns how many that joins. */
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

/* Checks the guesses for one burst: the probes from `start` up to, but not including, `end`. Inside
 * a burst, guesses that are all off by one send look as good as right ones, so only its ends can
 * tell. If its time span has as many sends as probes, they are joined in order. If probes were lost
 * and the guesses run past either end of those sends, they are all withdrawn. */
static void check_burst(const AlignLane *lane, guint start, guint end, int64_t offset)
{
    AlignItem *probes = ITEM(lane->probes, start);
    guint count = end - start, first = count_until(lane->sends, probes[0].ns - offset - NEAR),
          after = count_until(lane->sends, probes[count - 1].ns - offset + NEAR);
    /* Whether no earlier send can belong to this burst. One that is recent and still without a
     * probe could be that of the first probe, which would then just have been held up. */
    bool fresh = first == 0 || (start > 0 && probes[-1].send == first - 1) ||
                 probes[0].ns - offset - ITEM(lane->sends, first - 1)->ns > LONGEST_DELAY;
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

/* Guesses a send for each probe, and keeps the guesses that are certain. Returns their number. */
static size_t join_lane(const AlignLane *lane, const Fit *fit)
{
    const GArray *probes = lane->probes;
    size_t joined = 0;
    for (guint i = 0; i < probes->len; i++)
        ITEM(probes, i)->send = send_by_time(lane, ITEM(probes, i), fit);
    if (!lane->remote)
        check_bursts(lane, fit->offset);
    /* Each round takes a run of probes that were given consecutive sends. `latest` is the last
     * probe whose join was kept. */
    for (guint start = 0, end, latest = NOT_JOINED; start < probes->len; start = end) {
        uint32_t first = ITEM(probes, start)->send;
        for (end = start + 1; end < probes->len && first != NOT_JOINED &&
                              ITEM(probes, end)->send == first + (end - start);)
            end++;
        /* A run that starts on a send that is already taken may be off by one all the way. */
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
