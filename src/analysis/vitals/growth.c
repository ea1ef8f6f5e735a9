/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/growth.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

#define KB INT64_C(1000)
#define MB INT64_C(1000000)

/* A rise by less than one in so many of what was there is no problem, except in a mailbox. */
#define LEVEL_PARTS 100

/* A gauge that has grown by half, over at least so long, needs only one in so many of a serious
 * rise. */
#define STEADY_NS (5 * NS_PER_SECOND)
#define STEEP_PARTS 4

/* A count is a problem from this percentage of its limit on, however it moves. */
#define NEARLY_FULL 90

/* So many monitors on one process are a problem with any rise. */
#define MANY_MONITORS 1000

/* Our recorder does not count the monitors of a process with more bytes of them than this. They are
 * repeated if they take more than so many bytes for each process of the node. */
#define UNCOUNTED_TIES (8 * MB)
#define TIES_FOR_PROCESS 400

/* Code that is loaded brings its atoms, with at least so many bytes for each. */
#define CODE_FOR_ATOM 200

/* Ticks are a problem if they have become so many times as frequent, and so many in a second. */
#define TICKS_FACTOR 3
#define MANY_TICKS 30

/* The processes of a role are counted at so many moments. */
#define MOMENTS 16

/* So many more processes of a role are worth a remark. They are a problem if hardly any has ended,
 * and very many are one in any case. */
#define NOTABLE_PROCESSES 20
#define MANY_PROCESSES 30
#define VERY_MANY_PROCESSES 500
#define BIRTHS_FOR_EXIT 10

#define NO_GAUGE GAUGE_COUNT

typedef struct {
    Gauge gauge;
    int64_t notable, serious; /* the rise from which it is worth a remark, and a problem */
    Gauge limit;
    Gauge told_by; /* a node's gauge is left out if the growth of this accounts for half of it */
} Rule;

/* The growth of a role counts as that of GAUGE_PROCESSES. */
/* clang-format off */
static const Rule rules[] = {
    { GAUGE_MAILBOX,        50,       200,      NO_GAUGE,            NO_GAUGE },
    { GAUGE_MONITORS,       1000,     10000,    NO_GAUGE,            NO_GAUGE },
    { GAUGE_MEMORY,         2 * MB,   20 * MB,  NO_GAUGE,            NO_GAUGE },
    { GAUGE_BINARIES,       2 * MB,   20 * MB,  NO_GAUGE,            NO_GAUGE },
    { GAUGE_TIES,           100 * KB, MB,       NO_GAUGE,            NO_GAUGE },
    { GAUGE_TABLE_MEMORY,   200 * KB, 5 * MB,   NO_GAUGE,            NO_GAUGE },
    { GAUGE_PROCESSES,      50,       500,      GAUGE_PROCESS_LIMIT, GAUGE_PROCESSES },
    { GAUGE_NODE_PORTS,     20,       50,       GAUGE_PORT_LIMIT,    NO_GAUGE },
    { GAUGE_ATOMS,          20,       100,      GAUGE_ATOM_LIMIT,    NO_GAUGE },
    { GAUGE_TABLES,         20,       50,       NO_GAUGE,            NO_GAUGE },
    { GAUGE_PROCESS_MEMORY, 20 * MB,  100 * MB, NO_GAUGE,            GAUGE_MEMORY },
    { GAUGE_BINARY_MEMORY,  10 * MB,  50 * MB,  NO_GAUGE,            GAUGE_BINARIES },
    { GAUGE_ETS_MEMORY,     5 * MB,   50 * MB,  NO_GAUGE,            GAUGE_TABLE_MEMORY },
    { GAUGE_TIE_MEMORY,     MB,       20 * MB,  NO_GAUGE,            NO_GAUGE },
    { GAUGE_NODE_MEMORY,    20 * MB,  100 * MB, NO_GAUGE,            NO_GAUGE },
};
/* clang-format on */

struct GrowthTracker {
    const Basics *basics;
    const CoverageTracker *coverage;
    const MessageTracker *messages;
    const RoleTracker *roles;
    const ReadingTracker *readings;
    const TickTracker *ticks;

    EventId reviewed;
    Coverage seen;
    GArray *found;                 /* of Growth */
    Rows marks;                    /* the number of a Growth, from 1 */
    int64_t told[GAUGE_COUNT + 1]; /* the sum of the rises that have been found */
};

ROW_ACCESSORS(GrowthTracker, marks, EventId, uint32_t, mark_of, edit_mark);

GrowthTracker *growth_new(const Basics *basics, const CoverageTracker *coverage,
                          const MessageTracker *messages, const RoleTracker *roles,
                          const ReadingTracker *readings, const TickTracker *ticks)
{
    GrowthTracker *tracker = g_new(GrowthTracker, 1);
    *tracker = (GrowthTracker){ basics,
                                coverage,
                                messages,
                                roles,
                                readings,
                                ticks,
                                .found = g_array_new(false, false, sizeof(Growth)) };
    return tracker;
}

void growth_free(GrowthTracker *tracker)
{
    g_array_unref(tracker->found);
    rows_clear(&tracker->marks);
    g_free(tracker);
}

static Rise rise_of(const GrowthTracker *tracker, const GArray *series)
{
    return trend_rise(series, tracker->seen.first_ns, tracker->seen.last_ns);
}

static int64_t height_of(Rise rise)
{
    return rise.last.value - rise.first.value;
}

static double weigh(int64_t amount, int64_t serious)
{
    return (double)amount / (double)MAX(serious, 1);
}

static bool has_exited(const GrowthTracker *tracker, ProcessId process)
{
    return processes_exit(tracker->basics->processes, process) != NO_EVENT;
}

static void mark_readings(GrowthTracker *tracker, const GArray *series, Rise rise, uint32_t number)
{
    for (guint i = 0; i < series->len; i++) {
        EventId event = g_array_index(series, Reading, i).event;
        if (event >= rise.first.event)
            *edit_mark(tracker, event) = number;
    }
}

/* Gauges */

static Rise whole_of(const GArray *series)
{
    return series ? (Rise){ g_array_index(series, Reading, 0),
                            g_array_index(series, Reading, series->len - 1) }
                  : (Rise){ 0 };
}

static int64_t whole_height(const Subject *subject, Gauge gauge)
{
    return height_of(whole_of(subject->series[gauge]));
}

/* Whether something that says more accounts for this rise. */
static bool is_explained(const GrowthTracker *tracker, const Subject *subject, const Rule *rule,
                         int64_t height)
{
    static const Gauge parts[] = { GAUGE_PROCESS_MEMORY, GAUGE_BINARY_MEMORY, GAUGE_ETS_MEMORY,
                                   GAUGE_CODE_MEMORY };
    if (rule->gauge == GAUGE_ATOMS)
        return whole_height(subject, GAUGE_CODE_MEMORY) >= height * CODE_FOR_ATOM;
    int64_t told = tracker->told[rule->told_by];
    for (size_t i = 0; rule->gauge == GAUGE_NODE_MEMORY && i < G_N_ELEMENTS(parts); i++)
        told += whole_height(subject, parts[i]);
    return 2 * told >= height;
}

static bool repeats_monitors(const GrowthTracker *tracker, const Subject *subject, Gauge gauge)
{
    int64_t processes =
        latest_reading(readings_of_node(tracker->readings, subject->system), GAUGE_PROCESSES).value;
    if (gauge == GAUGE_TIES)
        return latest_reading(subject, gauge).value >
               MAX(UNCOUNTED_TIES, processes * TIES_FOR_PROCESS);
    return gauge == GAUGE_MONITORS && subject->monitored_times >= MANY_MONITORS;
}

/* The weight of a gauge that is worth telling of by its level alone, or 0. */
static double weight_of_level(const GrowthTracker *tracker, const Growth *growth, Rise whole)
{
    if (!readings_is_current(tracker->readings, growth->subject->system, whole.last.event))
        return 0;
    if (growth->limit > 0 && whole.last.value * 100 >= growth->limit * NEARLY_FULL)
        return 1;
    if (repeats_monitors(tracker, growth->subject, growth->gauge))
        return height_of(whole) > 0 ? 1 : 0.5;
    return growth->gauge == GAUGE_TIE_MEMORY ? 0.5 : 0;
}

/* The rise is all zero unless the gauge is worth a remark. */
static Growth judge_gauge(const GrowthTracker *tracker, const Subject *subject, const Rule *rule)
{
    const GArray *series = subject->series[rule->gauge];
    Rise rise = rise_of(tracker, series);
    Growth growth = { GROWTH_OF_GAUGE, rise, .process = subject->process, .subject = subject,
                      .gauge = rule->gauge };
    if (rule->limit != NO_GAUGE)
        growth.limit = MAX(latest_reading(subject, rule->limit).value, 0);
    int64_t height = height_of(rise);
    bool is_steep = 2 * height >= rise.first.value && rise.last.ns - rise.first.ns >= STEADY_NS;
    int64_t serious = rule->serious / (is_steep ? STEEP_PARTS : 1);
    if (rule->gauge != GAUGE_MAILBOX)
        serious = MAX(serious, rise.first.value / LEVEL_PARTS);
    if (height >= rule->notable && !is_explained(tracker, subject, rule, height))
        growth.weight = weigh(height, serious);

    double by_level = weight_of_level(tracker, &growth, whole_of(series));
    if (by_level > growth.weight) {
        growth.rise = whole_of(series);
        growth.weight = by_level;
    }
    return growth.weight > 0 ? growth : (Growth){ 0 };
}

static void review_subject(GrowthTracker *tracker, const Subject *subject)
{
    guint first = tracker->found->len, problem = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(rules) && !has_exited(tracker, subject->process); i++) {
        Growth growth = subject->series[rules[i].gauge] ? judge_gauge(tracker, subject, &rules[i])
                                                        : (Growth){ 0 };
        if (!growth.rise.last.event)
            continue;
        g_array_append_val(tracker->found, growth);
        if (subject->process)
            tracker->told[growth.gauge] += height_of(growth.rise);
        if (growth.weight >= 1) {
            problem = problem ? problem : tracker->found->len;
            mark_readings(tracker, subject->series[growth.gauge], growth.rise, problem);
        }
    }
    for (guint i = first; problem && i < tracker->found->len; i++)
        g_array_index(tracker->found, Growth, i).is_of_problem = true;
}

/* Timers */

static void review_ticks(GrowthTracker *tracker, const GArray *rates)
{
    Rise rise = rise_of(tracker, rates);
    ProcessId process = process_of(tracker->basics, rise.last.event);
    if (rise.last.value < MAX(MANY_TICKS, rise.first.value * 3 / 2) || has_exited(tracker, process))
        return;
    double weight = weigh(rise.last.value, rise.first.value * TICKS_FACTOR);
    g_array_append_val(tracker->found, ((Growth){ GROWTH_OF_TICKS, rise, weight, weight >= 1,
                                                  .process = process }));
    if (weight >= 1)
        mark_readings(tracker, rates, rise, tracker->found->len);
}

/* Roles */

/* The processes of one kind. */
typedef struct {
    int32_t changes[MOMENTS]; /* births less exits, since the moment before */
    uint32_t births, exits;
    ProcessId latest; /* of those that were born and live */
    uint32_t number;  /* of its Growth, if that is a problem */
} Family;

static void count_change(const GrowthTracker *tracker, Family *family, EventId event, int change)
{
    int64_t span = tracker->seen.last_ns - tracker->seen.first_ns;
    int64_t since = event_log_at(tracker->basics->log, event)->ns - tracker->seen.first_ns;
    family->changes[CLAMP(since / (span / MOMENTS + 1), 0, MOMENTS - 1)] += change;
}

/* Only a process that is traced would show its exit. */
static Family *family_of(const GrowthTracker *tracker, GHashTable *families, ProcessId process)
{
    const Role *kind = roles_kind(tracker->roles, process);
    if (!kind || !processes_is_traced(tracker->basics->processes, process))
        return NULL;
    Family *family = g_hash_table_lookup(families, kind);
    if (!family)
        g_hash_table_insert(families, (void *)kind, family = g_new0(Family, 1));
    return family;
}

static void count_process(const GrowthTracker *tracker, Family *family, EventId birth, EventId exit)
{
    family->births += birth != NO_EVENT;
    family->exits += exit != NO_EVENT;
    if (birth)
        count_change(tracker, family, birth, 1);
    if (exit)
        count_change(tracker, family, exit, -1);
}

/* `surplus` is what all roles together have gained. Where older processes end under another role's
 * name, as many end as start. */
static void judge_family(GrowthTracker *tracker, Family *family, int64_t surplus)
{
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(Reading));
    Reading count = { processes_birth(tracker->basics->processes, family->latest),
                      tracker->seen.first_ns, 0 };
    g_array_append_val(counts, count);
    for (size_t moment = 0; moment < MOMENTS; moment++) {
        count.ns += (tracker->seen.last_ns - tracker->seen.first_ns) / MOMENTS;
        count.value += family->changes[moment];
        g_array_append_val(counts, count);
    }
    Rise rise = rise_of(tracker, counts);
    int64_t height = height_of(rise);
    if (height < NOTABLE_PROCESSES || 2 * surplus < height)
        return;
    bool few_end = family->exits <= family->births / BIRTHS_FOR_EXIT;
    double weight = weigh(height, few_end ? MANY_PROCESSES : VERY_MANY_PROCESSES);
    g_array_append_val(tracker->found,
                       ((Growth){ GROWTH_OF_ROLE, rise, weight, weight >= 1, family->latest,
                                  .births = family->births, .exits = family->exits }));
    tracker->told[GAUGE_PROCESSES] += height;
    family->number = weight >= 1 ? tracker->found->len : 0;
}

static void review_roles(GrowthTracker *tracker)
{
    const ProcessTracker *processes = tracker->basics->processes;
    g_autoptr(GHashTable) families = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    int64_t surplus = 0;
    for (ProcessId id = 1; id <= processes_count(processes); id++) {
        EventId birth = processes_birth(processes, id), exit = processes_exit(processes, id);
        Family *family = birth || exit ? family_of(tracker, families, id) : NULL;
        surplus += (birth && processes_is_traced(processes, id)) - (exit != NO_EVENT);
        if (family)
            count_process(tracker, family, birth, exit);
        if (family && !exit)
            family->latest = id;
    }

    /* Backward, a family's latest process comes first, and the others are marked as that was. */
    for (ProcessId id = processes_count(processes); surplus > 0 && id > 0; id--) {
        EventId birth = processes_birth(processes, id);
        Family *family =
            birth && !has_exited(tracker, id) ? family_of(tracker, families, id) : NULL;
        if (family && family->latest == id && family->births >= NOTABLE_PROCESSES)
            judge_family(tracker, family, surplus);
        if (family && family->number)
            *edit_mark(tracker, birth) = family->number;
    }
}

void growth_review(GrowthTracker *tracker)
{
    if (tracker->reviewed == messages_last_reviewed(tracker->messages))
        return;
    tracker->reviewed = messages_last_reviewed(tracker->messages);
    tracker->seen = coverage_sum_up(tracker->coverage);
    g_array_set_size(tracker->found, 0);
    rows_clear(&tracker->marks);
    memset(tracker->told, 0, sizeof tracker->told);

    if (!tracker->seen.may_lack_lives && tracker->seen.clock != CLOCK_NONE)
        review_roles(tracker);
    const GPtrArray *rates = ticks_rates(tracker->ticks);
    for (guint i = 0; i < rates->len && !losses_may_be_anywhere(tracker->basics->losses); i++)
        review_ticks(tracker, rates->pdata[i]);

    /* The nodes come last, since what their processes and tables explain is left out. */
    for (int of_node = 0; of_node <= 1; of_node++) {
        for (guint i = 0; i < readings_count(tracker->readings); i++) {
            if ((readings_at(tracker->readings, i)->process == NO_PROCESS) == of_node)
                review_subject(tracker, readings_at(tracker->readings, i));
        }
    }
}

guint growth_count(const GrowthTracker *tracker)
{
    return tracker->found->len;
}

const Growth *growth_at(const GrowthTracker *tracker, guint index)
{
    return &g_array_index(tracker->found, Growth, index);
}

const Growth *growth_of_event(const GrowthTracker *tracker, EventId event)
{
    uint32_t number = *mark_of(tracker, event);
    return number ? growth_at(tracker, number - 1) : NULL;
}
