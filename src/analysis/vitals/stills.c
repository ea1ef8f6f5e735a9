/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/stills.h"

#include "analysis/storage/rows.h"
#include "etf/hash.h"
#include "etf/term.h"
#include "event/exits/libraries.h"
#include "event/exits/reason.h"

/* Of the records after a request, no more than this are searched for its server's whereabouts. */
#define MOST_LOOKS 200

/* Our recorder looks at the processes that run for this long at least before it writes of them. */
#define BUSY_ROUND_NS (NS_PER_SECOND / 2)

/* A process that runs for so long without an event may be in a loop that has no end. */
#define SPIN_NS NS_PER_SECOND

/* A record that says where a process was, and the time that it is about. */
typedef struct {
    EventId record;
    int64_t from_ns, until_ns;
} Look;

typedef struct {
    Still latest;
    EventId doing, postponed;
    EventId news_of_exit;
    int64_t spun;  /* the time for which it has been found running since its latest doing */
    GArray *looks; /* NULL if it has none */
} Process;

struct StillTracker {
    const Basics *basics;
    const ReadingTracker *readings;
    Rows processes;
    GPtrArray *all_looks; /* owns each process's */
    GArray *found_still;
    GHashTable *watched; /* by record */
};

ROW_ACCESSORS(StillTracker, processes, ProcessId, Process, process_at, edit_process);

StillTracker *stills_new(const Basics *basics, const ReadingTracker *readings)
{
    StillTracker *tracker = g_new(StillTracker, 1);
    *tracker = (StillTracker){
        basics,
        readings,
        .all_looks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .found_still = g_array_new(false, false, sizeof(ProcessId)),
        .watched = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    return tracker;
}

void stills_free(StillTracker *tracker)
{
    rows_clear(&tracker->processes);
    g_ptr_array_unref(tracker->all_looks);
    g_array_unref(tracker->found_still);
    g_hash_table_unref(tracker->watched);
    g_free(tracker);
}

static Wait wait_named(EtfTerm word)
{
    static const struct {
        const char *word;
        Wait wait;
    } waits[] = {
        { "loop", WAIT_LOOP },   { "accept", WAIT_ACCEPT },     { "sleep", WAIT_SLEEP },
        { "read", WAIT_READ },   { "callback", WAIT_CALLBACK }, { "suspended", WAIT_SUSPENDED },
        { "call", WAIT_CALL },   { "task", WAIT_TASK },         { "lock", WAIT_LOCK },
        { "start", WAIT_START }, { "stop", WAIT_STOP },         { "stop_application", WAIT_STOP },
        { "send", WAIT_SEND },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        if (etf_is_atom(word, waits[i].word))
            return waits[i].wait;
    }
    return WAIT_OTHER;
}

static uint32_t users_frames(EtfTerm stack)
{
    EtfElements frames = etf_elements(stack);
    TracePlace place;
    uint32_t count = 0;
    for (EtfTerm frame; etf_next_element(&frames, &frame);)
        count += trace_place_parse(&place, frame) && !trace_is_library_code(&place);
    return count;
}

static uint64_t key_of_place(EtfTerm stack)
{
    TracePlace place = { 0 };
    EtfToken line = { .integer = 0 };
    trace_stack_place(stack, &place);
    etf_match(place.line, ETF_INTEGER, &line);
    return etf_mix(
        etf_mix(etf_hash_atom(place.function.module), etf_hash_atom(place.function.function)),
        (uint64_t)line.integer);
}

static uint32_t count_in(EtfTerm facts, const char *key)
{
    return (uint32_t)CLAMP(trace_sample_number(facts, key), 0, INT32_MAX);
}

static void add_look(StillTracker *tracker, const Event *event, int64_t time)
{
    Process *process = edit_process(tracker, event->process);
    if (!process->looks)
        g_ptr_array_add(tracker->all_looks,
                        process->looks = g_array_new(false, false, sizeof(Look)));
    g_array_append_val(process->looks, ((Look){ event->id, event->ns - time, event->ns }));
}

static void note_watched(StillTracker *tracker, const Event *event)
{
    EtfElements pids = etf_elements(etf_lookup(event->seen->facts, "watches"));
    GArray *watched = g_array_new(false, false, sizeof(ProcessId));
    g_hash_table_insert(tracker->watched, GUINT_TO_POINTER(event->id), watched);
    for (EtfTerm pid; etf_next_element(&pids, &pid);) {
        ProcessId process = process_with_pid(tracker->basics, pid);
        if (process)
            g_array_append_val(watched, process);
    }
}

static void track_still(StillTracker *tracker, const Event *event)
{
    EtfTerm facts = event->seen->facts, stack = etf_lookup(facts, "stack");
    Still still = {
        .record = event->id,
        .wait = wait_named(etf_lookup(facts, "wait")),
        .time = trace_sample_time(facts),
        .queued = count_in(facts, "queue_length"),
        .alike = MAX(count_in(facts, "alike"), 1),
        .awaited = process_named(tracker->basics, event->other),
        .awaited_is_guess = etf_lookup(facts, "monitors").start || etf_lookup(facts, "among").start,
        .stack = etf_hash_without_nodes(stack),
        .place = key_of_place(stack),
        .depth = users_frames(stack),
    };
    if (!process_at(tracker, event->process)->latest.record)
        g_array_append_val(tracker->found_still, event->process);
    edit_process(tracker, event->process)->latest = still;
    add_look(tracker, event, still.time);
    if (still.wait == WAIT_LOOP)
        note_watched(tracker, event);
}

/* Of all that a process receives, only an expired `after` shows that it goes on. */
static void track_life(StillTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    bool is_receive = seen->action == ACTION_RECEIVE;
    TraceMessageKind kind = is_receive && seen->content.parts ? seen->content.parts->kind : 0;
    if (is_receive ? kind == MESSAGE_TIMEOUT : trace_may_end_call(seen)) {
        edit_process(tracker, event->process)->doing = event->id;
        edit_process(tracker, event->process)->spun = 0;
    } else if (kind == MESSAGE_DOWN || kind == MESSAGE_EXIT) {
        edit_process(tracker, event->process)->news_of_exit = event->id;
    }
}

void stills_track(StillTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    if (action == ACTION_SHOW_STILL) {
        track_still(tracker, event);
    } else if (action == ACTION_SHOW_BUSY) {
        int64_t time = trace_sample_time(event->seen->facts);
        Process *process = edit_process(tracker, event->process);
        process->spun = MIN(process->spun + time, SPIN_NS);
        add_look(tracker, event, MAX(time, BUSY_ROUND_NS));
    } else if (action == ACTION_POSTPONE) {
        edit_process(tracker, event->process)->postponed = event->id;
        add_look(tracker, event, 0);
    } else if (readings_count(tracker->readings) > 0) {
        track_life(tracker, event);
    }
}

static bool reaches_the_end(const StillTracker *tracker, ProcessId process)
{
    return !processes_exit(tracker->basics->processes, process) &&
           !losses_hide_the_end(tracker->basics->losses);
}

/* Samples travel apart from the events, so only their times tell which came first. */
Still stills_lasting(const StillTracker *tracker, ProcessId process)
{
    const Process *known = process_at(tracker, process);
    const Still *still = &known->latest;
    if (!still->record || !reaches_the_end(tracker, process) ||
        !readings_is_current(tracker->readings, system_of(tracker->basics, still->record),
                             still->record))
        return (Still){ 0 };
    const EventLog *log = tracker->basics->log;
    bool has_moved = known->doing && event_log_at(log, known->doing)->ns >
                                         event_log_at(log, still->record)->ns - still->time;
    return has_moved && still->wait != WAIT_LOOP ? (Still){ 0 } : *still;
}

bool stills_is_in_doubt(const StillTracker *tracker, const Still *still)
{
    NamingId who = event_log_at(tracker->basics->log, still->record)->who;
    EventId doing = stills_latest_doing(tracker, process_named(tracker->basics, who));
    return still->queued >= NOTABLE_MAIL && losses_since(tracker->basics->losses, doing, who);
}

EventId stills_postponing(const StillTracker *tracker, ProcessId process)
{
    const Process *known = process_at(tracker, process);
    bool lasts = known->postponed > known->doing && reaches_the_end(tracker, process);
    return lasts ? known->postponed : NO_EVENT;
}

bool stills_has_omen(const StillTracker *tracker)
{
    const ProcessTracker *processes = tracker->basics->processes;
    for (ProcessId id = 1; tracker->all_looks->len > 0 && id <= processes_count(processes); id++) {
        const Process *process = process_at(tracker, id);
        if ((process->spun >= SPIN_NS || process->latest.wait == WAIT_SEND) &&
            !processes_exit(processes, id))
            return true;
    }
    return false;
}

EventId stills_latest_doing(const StillTracker *tracker, ProcessId process)
{
    return process_at(tracker, process)->doing;
}

bool stills_was_told_of_exit(const StillTracker *tracker, ProcessId process, EventId after)
{
    return process_at(tracker, process)->news_of_exit > after;
}

static guint first_look_after(const GArray *looks, EventId event)
{
    guint low = 0, high = looks->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(looks, Look, middle).record < event)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The look that shares the most time with the stretch is best, and of equal ones the latest. */
EventId stills_whereabouts(const StillTracker *tracker, ProcessId process, EventId from,
                           int64_t duration)
{
    const GArray *looks = process_at(tracker, process)->looks;
    int64_t from_ns = event_log_at(tracker->basics->log, from)->ns, most = 0;
    EventId best = NO_EVENT;
    guint first = looks ? first_look_after(looks, from) : 0;
    for (guint i = first; looks && i < MIN(looks->len, first + MOST_LOOKS); i++) {
        const Look *look = &g_array_index(looks, Look, i);
        int64_t shared = MIN(look->until_ns - from_ns, duration) - MAX(look->from_ns - from_ns, 0);
        if (shared >= most) {
            best = look->record;
            most = shared;
        }
    }
    return best;
}

const GArray *stills_processes(const StillTracker *tracker)
{
    return tracker->found_still;
}

const GArray *stills_watched(const StillTracker *tracker, EventId record)
{
    return g_hash_table_lookup(tracker->watched, GUINT_TO_POINTER(record));
}
