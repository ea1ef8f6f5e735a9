/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/tables.h"

#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "event/exits/ets_error.h"
#include "syntax/escape.h"

/* A failed call shows in an exit or a log event within this time. */
#define LONGEST_REPORTING_NS NS_PER_SECOND

DEFINE_ID(EtsId, NO_ETS);
DEFINE_ID(MissId, NO_MISS);

typedef struct {
    const char *name;
    ProcessId owner;
    EventId known;   /* the latest record to show that owner */
    EventId deleted; /* the call that deleted or renamed it */
    EventId first_seen;
    EtsId predecessor; /* the table that had its name before */
    bool is_sampled;
    bool has_vanished; /* it was missed before anything that we saw had ended it */
} Ets;

/* A call that has not found its table. */
typedef struct {
    EventId gone;
    ProcessId owner;
    const char *name;
    bool is_guess;
} Miss;

struct TableTracker {
    const Basics *basics;
    bool may_miss_changes; /* some recording does not show every gift, heir and deletion */
    Rows tables;
    Rows misses;
    Table by_key; /* the latest table with each name and each reference */
    Table by_event;
    Texts names;
};

ROW_ACCESSORS(TableTracker, tables, EtsId, Ets, ets_at, edit_ets);
ROW_ACCESSORS(TableTracker, misses, MissId, Miss, miss_at, edit_miss);

TableTracker *tables_new(const Basics *basics)
{
    TableTracker *tracker = g_new(TableTracker, 1);
    *tracker = (TableTracker){ .basics = basics };
    return tracker;
}

void tables_free(TableTracker *tracker)
{
    rows_clear(&tracker->tables);
    rows_clear(&tracker->misses);
    table_clear(&tracker->by_key);
    table_clear(&tracker->by_event);
    texts_clear(&tracker->names);
    g_free(tracker);
}

void tables_track_recorder(TableTracker *tracker, const TraceEvent *record)
{
    if (record->kind != EVENT_RECORDING)
        return;
    EtfTerm facts = record->elements[ELEMENT_DETAILS];
    EtfElements words = etf_elements(etf_lookup(facts, "events"));
    bool has_receives = false;
    for (EtfTerm word; etf_next_element(&words, &word);)
        has_receives |= etf_is_atom(word, "receive");
    tracker->may_miss_changes |=
        !has_receives || !etf_is_atom(etf_lookup(facts, "processes"), "all");
}

static uint64_t key_of_text(const TableTracker *tracker, const Event *event, const char *table)
{
    return etf_mix(hash_of_text(table), namings_system(tracker->basics->namings, event->who));
}

static uint64_t key_of(const TableTracker *tracker, const Event *event, EtfTerm table)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    trace_add_table_key(&text, table);
    return key_of_text(tracker, event, text_string(&text));
}

static EtsId find(const TableTracker *tracker, const Event *event, EtfTerm table)
{
    return table_get(&tracker->by_key, key_of(tracker, event, table));
}

/* A sample can stand after events that came later. */
static bool is_news(const TableTracker *tracker, EtsId table, const Event *event)
{
    return event->ns >= event_log_at(tracker->basics->log, ets_at(tracker, table)->known)->ns;
}

static void set_owner(TableTracker *tracker, EtsId table, const Event *event)
{
    if (!is_news(tracker, table, event))
        return;
    Ets *ets = edit_ets(tracker, table);
    ets->owner = event->process;
    ets->known = event->id;
    ets->has_vanished = false;
}

static void set_name(TableTracker *tracker, EtsId table, EtfTerm name)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    trace_add_table_key(&text, name);
    edit_ets(tracker, table)->name = texts_keep(&tracker->names, text_string(&text));
}

static EtsId add(TableTracker *tracker, const Event *event, EtfTerm table)
{
    EtsId id = rows_new_id(&tracker->tables);
    set_name(tracker, id, table);
    set_owner(tracker, id, event);
    Ets *ets = edit_ets(tracker, id);
    ets->first_seen = event->id;
    ets->predecessor = table_set(&tracker->by_key, key_of(tracker, event, table), id);
    return id;
}

/* ets:new/2 returns only the name of a named table, so its first sample adds the reference. */
static void track_sample(TableTracker *tracker, const Event *event)
{
    EtfTerm facts = event->seen->facts, name = etf_lookup(facts, "name"),
            reference = etf_lookup(facts, "id");
    bool is_named = etf_is_atom(etf_lookup(facts, "named"), "true");
    EtsId table = find(tracker, event, reference),
          namesake = is_named ? find(tracker, event, name) : NO_ETS;
    if (!table && !ets_at(tracker, namesake)->is_sampled &&
        ets_at(tracker, namesake)->owner == event->process)
        table_set(&tracker->by_key, key_of(tracker, event, reference), table = namesake);
    /* One that is there after its deletion was only renamed, or the call has failed. */
    EventId deleted = ets_at(tracker, table)->deleted;
    if (!table || (deleted && event->ns > event_log_at(tracker->basics->log, deleted)->ns))
        table = add(tracker, event, reference);
    set_name(tracker, table, name);
    set_owner(tracker, table, event);
    edit_ets(tracker, table)->is_sampled = true;
    if (is_named && is_news(tracker, namesake, event))
        table_set(&tracker->by_key, key_of(tracker, event, name), table);
}

/* An heir, and whoever is given a table, gets {'ETS-TRANSFER', Table, From, Data}. */
static void track_receive(TableTracker *tracker, const Event *event)
{
    static const char *const transfer[] = { "ETS-TRANSFER", NULL };
    EtfTerm message = event->seen->content.term, parts[4];
    EtsId table = etf_leads_with_one_of(message, transfer) && etf_tuple(message, parts, 4)
                      ? find(tracker, event, parts[1])
                      : NO_ETS;
    if (table)
        set_owner(tracker, table, event);
}

static EventId end_of(const TableTracker *tracker, EtsId table)
{
    const Ets *ets = ets_at(tracker, table);
    return ets->deleted ? ets->deleted : processes_exit(tracker->basics->processes, ets->owner);
}

static void track_deletion(TableTracker *tracker, const Event *event)
{
    EtsId table = find(tracker, event, event->seen->name);
    if (table && !end_of(tracker, table))
        edit_ets(tracker, table)->deleted = event->id;
}

/* A restarted owner may have made the table anew by the time that a failed call shows. */
static EtsId missed_table(const TableTracker *tracker, const Event *event, const char *key)
{
    EtsId table = table_get(&tracker->by_key, key_of_text(tracker, event, key));
    const Ets *ets = ets_at(tracker, table);
    bool is_new = event_log_time_between(tracker->basics->log, ets->first_seen, event->id) <
                  LONGEST_REPORTING_NS;
    return is_new && ets->predecessor && !end_of(tracker, table) ? ets->predecessor : table;
}

/* The record of a deletion is made before the call, which fails unless the table is public or its
 * owner makes it. */
static void track_miss(TableTracker *tracker, const Event *event, const char *key)
{
    EtsId table = missed_table(tracker, event, key);
    const Ets *ets = ets_at(tracker, table);
    EventId gone = end_of(tracker, table);
    if (!table || ets->has_vanished)
        return;
    if (!gone || gone == event->id) {
        edit_ets(tracker, table)->has_vanished = true;
        return;
    }
    MissId miss = rows_new_id(&tracker->misses);
    *edit_miss(tracker, miss) =
        (Miss){ gone, ets->deleted ? NO_PROCESS : ets->owner, ets->name,
                .is_guess = tracker->may_miss_changes ||
                            process_of(tracker->basics, gone) != ets->owner ||
                            losses_since(tracker->basics->losses, ets->known, event->who) };
    table_set(&tracker->by_event, key_of_pair(event->id, 0), miss);
}

static void track_failure(TableTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    TraceLog log;
    TEXT_ON_STACK(key, ETF_NAME_SIZE);
    if (seen->action == ACTION_EXIT)
        trace_add_missing_table(&key, seen->reason);
    else if (trace_log_of_observation(&log, seen) && log.level >= LEVEL_WARNING)
        trace_add_logged_missing_table(&key, &log);
    if (key.length > 0)
        track_miss(tracker, event, text_string(&key));
}

void tables_track(TableTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    if (action == ACTION_SHOW_TABLE)
        track_sample(tracker, event);
    else if (action == ACTION_MAKE_TABLE)
        add(tracker, event, event->seen->name);
    else if (tracker->by_key.used == 0)
        return;
    else if (action == ACTION_END_TABLE)
        track_deletion(tracker, event);
    else if (action == ACTION_RECEIVE)
        track_receive(tracker, event);
    else if (action == ACTION_EXIT || action == ACTION_LOG || action == ACTION_SEND)
        track_failure(tracker, event);
}

Guesses tables_find(const TableTracker *tracker, EventId event, TableFindings *found)
{
    const Miss *miss = miss_at(tracker, table_get(&tracker->by_event, key_of_pair(event, 0)));
    *found = (TableFindings){ event_log_frame(tracker->basics->log, miss->gone), miss->owner,
                              miss->name };
    return miss->is_guess ? guess_bit(GUESS_TABLE_END) : 0;
}
