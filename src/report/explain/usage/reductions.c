/* Ranks processes by their reductions, and quotes where each was most often found running.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/usage/lists.h"
#include "report/wording.h"

/* Fewer reductions a second than this take well under a hundredth of a core. */
#define NOTABLE_RATE 200000
#define NOTABLE_SHARE 0.02

/* From so many reductions a second on, a reader wonders who makes them. */
#define BUSY_RATE 2000000

/* A native function can take long and make no reduction. So a process is also notable if it was
 * found running for this share of the time. */
#define NOTABLE_RUNNING 0.25

/* If those that are listed have less than this share, the heading says so. */
#define MOST_OF_THE_WORK 0.5

/* These are of all the nodes together. */
typedef struct {
    int64_t reductions;
    int64_t time;    /* for which the longest was sampled */
    int64_t running; /* the time of all sightings */
} Whole;

static int64_t sum_of(const GArray *series)
{
    int64_t sum = 0;
    for (guint i = 0; series && i < series->len; i++)
        add_to_sum(&sum, g_array_index(series, Reading, i).value);
    return sum;
}

/* An entrant's amount is its reductions. */
static void enter_readings(const Analysis *analysis, Ranking *workers, Whole *whole)
{
    const ReadingTracker *readings = analysis_readings(analysis);
    int64_t of_processes = 0;
    for (guint i = 0; i < readings_count(readings); i++) {
        const Subject *subject = readings_at(readings, i);
        int64_t reductions = sum_of(subject->series[GAUGE_REDUCTIONS]);
        if (!subject->process) {
            add_to_sum(&whole->reductions, sum_of(subject->series[GAUGE_NODE_REDUCTIONS]));
            whole->time = MAX(whole->time, latest_reading(subject, GAUGE_RUN_QUEUE).ns -
                                               first_round(subject).ns);
        } else if (reductions > 0) {
            Entrant *worker = ranking_enter(workers, likeness_on_node(analysis, subject->process));
            worker->members++;
            add_to_sum(&worker->amount, reductions);
            add_to_sum(&of_processes, reductions);
            Reading peak = peak_reading(subject, GAUGE_REDUCTIONS);
            entrant_offer(worker, analysis_frame_of(analysis, peak.event), peak.value);
        }
    }
    /* The node and its processes are not read at one instant, and a cut may lack the node. */
    whole->reductions = MAX(whole->reductions, of_processes);
}

/* An entrant's extra is the time for which it was found running, and its frame becomes the longest
 * sighting in the function that has the most of that time. */
static void enter_sightings(const Analysis *analysis, Ranking *workers, Whole *whole)
{
    const GArray *sightings = sightings_of_work(analysis_sightings(analysis));
    g_auto(Ranking) places = { 0 };
    g_auto(Ranking) favourites = { 0 };
    for (guint i = 0; i < sightings->len; i++) {
        const Sighting *seen = &g_array_index(sightings, Sighting, i);
        uint64_t likeness = likeness_on_node(analysis, seen->process);
        Entrant *place = ranking_enter(&places, etf_mix(likeness, (uintptr_t)seen->place));
        add_to_sum(&place->amount, seen->time);
        entrant_offer(place, analysis_frame_of(analysis, seen->event), seen->time);
        Entrant *favourite = ranking_enter(&favourites, likeness);
        entrant_offer(favourite, place->frame, place->amount);
        Entrant *worker = ranking_enter(workers, likeness);
        worker->frame = favourite->frame;
        add_to_sum(&worker->extra, seen->time);
        add_to_sum(&whole->running, seen->time);
    }
}

static double share(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

static bool is_notable_work(int64_t reductions, const Whole *whole)
{
    return share(reductions, whole->time) * NS_PER_SECOND >= NOTABLE_RATE &&
           share(reductions, whole->reductions) >= NOTABLE_SHARE;
}

/* Whether it takes much more of the time than its reductions would have one think. */
static bool is_understated(const Entrant *worker, const Whole *whole)
{
    return share(worker->extra, whole->time) >= NOTABLE_RUNNING &&
           (!is_notable_work(worker->amount, whole) ||
            share(worker->extra, whole->running) > 2 * share(worker->amount, whole->reductions));
}

static void write_worker(const Writer *writer, const Entrant *worker, const Whole *whole,
                         bool names_nodes)
{
    TEXT_ON_STACK(words, WORDS_SIZE);
    report_add_share(&words, share(worker->amount, whole->reductions));
    entrant_add_party(&words, writer, worker, names_nodes);
    if (is_understated(worker, whole)) {
        text_add(&words, ", but running or ready to for ");
        text_add_duration(&words, worker->extra);
    }
    OutlineRow *row = write_entrant(writer, worker, "process", &words);
    outline_add_count(row, "reductions", worker->amount);
    outline_add_time(row, "busy_time", worker->extra);
}

void write_most_reductions(const Writer *writer, bool names_nodes)
{
    g_auto(Ranking) workers = { 0 };
    Whole whole = { 0 };
    enter_readings(writer->analysis, &workers, &whole);
    enter_sightings(writer->analysis, &workers, &whole);
    for (guint i = 0; i < ranking_count(&workers); i++) {
        Entrant *worker = ranking_at(&workers, i);
        if (is_understated(worker, &whole))
            worker->score = share(worker->extra, whole.running);
        else if (writer->is_unabridged || is_notable_work(worker->amount, &whole))
            worker->score = share(worker->amount, whole.reductions);
    }
    ranking_close(&workers, writer_most(writer, MOST_RANKED));
    if (ranking_count(&workers) == 0) {
        if (share(whole.reductions, whole.time) * NS_PER_SECOND >= BUSY_RATE)
            outline_add(writer->outline, DEPTH_ITEM, "spread", NO_FRAME,
                        "No process stands out by its reductions. They are spread over many, or "
                        "over those that live too briefly to be sampled.");
        return;
    }

    int64_t listed = 0;
    for (guint i = 0; i < ranking_count(&workers); i++)
        add_to_sum(&listed, ranking_at(&workers, i)->amount);
    TEXT_ON_STACK(title, TITLE_SIZE);
    text_add(&title, "Most reductions, which are not time, and where each was most often found");
    if (share(listed, whole.reductions) < MOST_OF_THE_WORK) {
        text_add(&title, ". Others share the remaining ");
        report_add_share(&title, 1 - share(listed, whole.reductions));
    }
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "reductions",
                                  ranking_at(&workers, 0)->frame, "%s", text_string(&title));
    row->filter = ranking_filter(&workers, writer, "\"usage\", \"busy\"");
    outline_add_count(row, "reductions", whole.reductions);
    for (guint i = 0; i < ranking_count(&workers); i++)
        write_worker(writer, ranking_at(&workers, i), &whole, names_nodes);
}
