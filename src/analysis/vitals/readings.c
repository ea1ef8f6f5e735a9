/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/readings.h"

#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "syntax/escape.h"

/* A key tells these apart, since their numbers may be equal. */
enum {
    OF_NODE,
    OF_PROCESS,
    OF_TABLE,
};

struct ReadingTracker {
    const Basics *basics;
    GPtrArray *subjects;
    Table numbers; /* of those, from 1 */
    Rows censuses;
    Texts names;
};

ROW_ACCESSORS(ReadingTracker, censuses, SystemId, EventId, latest_census, edit_latest_census);

static void free_subject(void *data)
{
    Subject *subject = data;
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        g_clear_pointer(&subject->series[gauge], g_array_unref);
    g_free(subject);
}

ReadingTracker *readings_new(const Basics *basics)
{
    ReadingTracker *tracker = g_new(ReadingTracker, 1);
    *tracker = (ReadingTracker){ basics, .subjects = g_ptr_array_new_with_free_func(free_subject) };
    return tracker;
}

void readings_free(ReadingTracker *tracker)
{
    g_ptr_array_unref(tracker->subjects);
    table_clear(&tracker->numbers);
    rows_clear(&tracker->censuses);
    texts_clear(&tracker->names);
    g_free(tracker);
}

static Subject *find(const ReadingTracker *tracker, uint64_t key)
{
    uint32_t number = table_get(&tracker->numbers, key);
    return number ? tracker->subjects->pdata[number - 1] : NULL;
}

static Subject *find_or_add(ReadingTracker *tracker, uint64_t key, NodeId node, EventId sample)
{
    Subject *subject = find(tracker, key);
    if (!subject) {
        g_ptr_array_add(tracker->subjects, subject = g_new0(Subject, 1));
        table_set(&tracker->numbers, key, tracker->subjects->len);
    }
    subject->system = nodes_system(tracker->basics->nodes, node);
    subject->node = nodes_name(tracker->basics->nodes, node);
    subject->latest = sample;
    return subject;
}

static void add_reading(Subject *subject, Gauge gauge, Reading reading)
{
    if (reading.value < 0)
        return;
    if (!subject->series[gauge])
        subject->series[gauge] = g_array_new(false, false, sizeof(Reading));
    g_array_append_val(subject->series[gauge], reading);
}

static void add_readings(Subject *subject, TraceEventKind kind, EtfTerm facts, int64_t ns)
{
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        if (trace_gauges[gauge].kind == kind)
            add_reading(subject, gauge,
                        (Reading){ subject->latest, ns,
                                   trace_sample_number(facts, trace_gauges[gauge].key) });
    }
}

static Subject *subject_of(ReadingTracker *tracker, uint64_t key, const Event *event)
{
    Subject *subject =
        find_or_add(tracker, key, namings_node(tracker->basics->namings, event->who), event->id);
    subject->process = event->process;
    return subject;
}

static void track_usage(ReadingTracker *tracker, const Event *event)
{
    Subject *subject = subject_of(tracker, key_of_pair(OF_PROCESS, event->process), event);
    EtfTerm facts = event->seen->facts, monitored = etf_lookup(facts, "monitored");
    add_readings(subject, EVENT_USAGE, facts, event->ns);
    if (monitored.start) {
        subject->monitored = process_with_pid(tracker->basics, monitored);
        subject->monitored_times = trace_sample_number(facts, "monitored_times");
    }
}

static void track_table(ReadingTracker *tracker, const Event *event)
{
    EtfTerm facts = event->seen->facts;
    uint64_t id = nodes_hash_term(tracker->basics->nodes, etf_lookup(facts, "id"), NULL);
    Subject *subject = subject_of(tracker, etf_mix(id, OF_TABLE), event);
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    trace_add_party(&name, etf_lookup(facts, "name"));
    subject->table = texts_keep(&tracker->names, text_string(&name));
    add_readings(subject, EVENT_TABLE, facts, event->ns);
}

void readings_track(ReadingTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    if (seen->action == ACTION_SHOW_USAGE)
        track_usage(tracker, event);
    else if (seen->action == ACTION_SHOW_TABLE)
        track_table(tracker, event);
}

void readings_track_node(ReadingTracker *tracker, EventId id, int64_t ns, const TraceEvent *record)
{
    if (record->kind != EVENT_VITALS)
        return;
    NodeTracker *nodes = tracker->basics->nodes;
    NodeId node = nodes_latest_named(nodes, etf_hash_atom(trace_event_node(record)));
    SystemId system = nodes_system(nodes, node);
    EtfTerm facts = record->elements[ELEMENT_DETAILS];
    if (!system)
        return;
    add_readings(find_or_add(tracker, key_of_pair(OF_NODE, system), node, id), EVENT_VITALS, facts,
                 ns);
    if (etf_is_atom(etf_lookup(facts, "census"), "true"))
        *edit_latest_census(tracker, system) = id;
}

guint readings_count(const ReadingTracker *tracker)
{
    return tracker->subjects->len;
}

const Subject *readings_at(const ReadingTracker *tracker, guint index)
{
    return tracker->subjects->pdata[index];
}

const Subject *readings_of_node(const ReadingTracker *tracker, SystemId system)
{
    return find(tracker, key_of_pair(OF_NODE, system));
}

const Subject *readings_of_process(const ReadingTracker *tracker, ProcessId process)
{
    return find(tracker, key_of_pair(OF_PROCESS, process));
}

bool readings_is_current(const ReadingTracker *tracker, SystemId system, EventId sample)
{
    return sample >= *latest_census(tracker, system);
}

Reading peak_reading(const Subject *subject, Gauge gauge)
{
    const GArray *series = subject ? subject->series[gauge] : NULL;
    Reading peak = { .value = -1 };
    for (guint i = 0; series && i < series->len; i++) {
        if (g_array_index(series, Reading, i).value > peak.value)
            peak = g_array_index(series, Reading, i);
    }
    return peak;
}
