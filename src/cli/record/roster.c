/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/roster.h"

#include "event/observation.h"
#include "event/record.h"

#define MOST_NOTICES 1000

/* A process has the latest entry of each of these. */
enum {
    SLOT_START,
    SLOT_NAME,
    SLOT_FACTS,
    SLOT_WAIT, /* its `waiting` or `stack` record, until an event shows that it has gone on */
    SLOT_COUNT
};

typedef struct {
    GList link; /* in `by_activity` */
    Entry *slots[SLOT_COUNT];
} Member;

struct Roster {
    GQueue recordings, notices;
    GHashTable *members; /* each by one of its own entries */
    GQueue by_activity;  /* the members; the one that has been quiet for longest is first */
    size_t weight, most_weight;
    uint64_t forgotten;

    /* The event that ended a wait may have been dropped. So once there has been a wait, the latest
     * drop record is kept too, and a reader will not claim that the wait still lasts. */
    bool has_had_wait;
    Entry *latest_drop;
};

Roster *roster_new(size_t most_weight)
{
    Roster *roster = g_new0(Roster, 1);
    roster->members = g_hash_table_new(entry_hash_who, entry_has_same_who);
    roster->most_weight = most_weight;
    return roster;
}

static Entry *any_entry(const Member *member)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        if (member->slots[i])
            return member->slots[i];
    }
    return NULL;
}

static size_t weight_of(const Member *member)
{
    size_t weight = sizeof *member;
    for (size_t i = 0; i < SLOT_COUNT; i++)
        weight += member->slots[i] ? entry_weight(member->slots[i]) : 0;
    return weight;
}

/* A member is changed only while it is taken out, since its key is one of its entries. */
static Member *take_out(Roster *roster, Member *member)
{
    g_hash_table_remove(roster->members, any_entry(member));
    g_queue_unlink(&roster->by_activity, &member->link);
    roster->weight -= weight_of(member);
    return member;
}

static void free_member(Member *member)
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        g_free(member->slots[i]);
    g_free(member);
}

/* `member` is NULL for a process that is new to the roster. */
static void set_slot(Roster *roster, Member *member, size_t slot, Entry *entry)
{
    member = member ? take_out(roster, member) : g_new0(Member, 1);
    g_free(member->slots[slot]);
    member->slots[slot] = entry;
    if (!any_entry(member)) {
        g_free(member);
        return;
    }
    member->link.data = member;
    g_hash_table_insert(roster->members, any_entry(member), member);
    g_queue_push_tail_link(&roster->by_activity, &member->link);
    roster->weight += weight_of(member);
}

static bool may_end_call(const Entry *entry)
{
    TraceRecord record;
    TraceMessage message;
    TraceObservation seen;
    trace_record_decode(&record, entry->bytes, entry->size);
    trace_message_parse(&message, record.event.elements[ELEMENT_MESSAGE]);
    trace_observe(&seen, &record.event, &message);
    bool may_end = trace_may_end_call(&seen);
    trace_record_clear(&record);
    return may_end;
}

static void learn_of_process(Roster *roster, const Entry *entry)
{
    Member *member = g_hash_table_lookup(roster->members, entry);
    if (member && member->slots[SLOT_WAIT] && may_end_call(entry)) {
        set_slot(roster, member, SLOT_WAIT, NULL);
        member = g_hash_table_lookup(roster->members, entry);
    }
    if (entry->topic == TELLS_FACTS || entry->topic == TELLS_WAIT) {
        roster->has_had_wait |= entry->topic == TELLS_WAIT;
        set_slot(roster, member, entry->topic == TELLS_WAIT ? SLOT_WAIT : SLOT_FACTS,
                 entry_new(entry->bytes, entry->size, entry->node, 0));
    } else if (entry->topic == TELLS_START) {
        set_slot(roster, member, SLOT_START, entry_new_name(entry));
    } else if (entry->topic == TELLS_NAME || (member && entry->topic == TELLS_NO_NAME)) {
        /* A process gives up its name after its exit, which must not bring it back. */
        set_slot(roster, member, SLOT_NAME, entry_new_name(entry));
    } else if (member && entry->topic == TELLS_EXIT) {
        free_member(take_out(roster, member));
    } else if (member) {
        g_queue_unlink(&roster->by_activity, &member->link);
        g_queue_push_tail_link(&roster->by_activity, &member->link);
    }
    for (; roster->weight > roster->most_weight; roster->forgotten++)
        free_member(take_out(roster, g_queue_peek_head(&roster->by_activity)));
}

void roster_take(Roster *roster, Entry *entry)
{
    if (entry->topic == TELLS_RECORDING) {
        g_queue_push_tail(&roster->recordings, entry);
    } else if (entry->kind == ENTRY_NOTICE || entry->topic == TELLS_ALARM) {
        g_queue_push_tail(&roster->notices, entry);
        if (roster->notices.length > MOST_NOTICES)
            g_free(g_queue_pop_head(&roster->notices));
    } else if (entry->kind == ENTRY_DROP && roster->has_had_wait) {
        g_free(roster->latest_drop);
        roster->latest_drop = entry;
    } else {
        if (entry->who.start)
            learn_of_process(roster, entry);
        g_free(entry);
    }
}

size_t roster_weight(const Roster *roster)
{
    return roster->weight;
}

uint64_t roster_forgotten_processes(const Roster *roster)
{
    return roster->forgotten;
}

static int compare_times(const void *one, const void *other, void *unused)
{
    (void)unused;
    int64_t a = ((const Entry *)one)->ns, b = ((const Entry *)other)->ns;
    return (a > b) - (a < b);
}

static void list_all(const GQueue *from, GQueue *to)
{
    for (const GList *link = from->head; link; link = link->next)
        g_queue_push_tail(to, link->data);
}

void roster_list(const Roster *roster, GQueue *entries)
{
    GQueue others = G_QUEUE_INIT;
    bool keeps_wait = false;
    list_all(&roster->notices, &others);
    for (const GList *link = roster->by_activity.head; link; link = link->next) {
        const Member *member = link->data;
        for (size_t i = 0; i < SLOT_COUNT; i++) {
            if (member->slots[i])
                g_queue_push_tail(&others, member->slots[i]);
        }
        keeps_wait |= member->slots[SLOT_WAIT] != NULL;
    }
    g_queue_sort(&others, compare_times, NULL);
    list_all(&roster->recordings, entries);
    list_all(&others, entries);
    g_queue_clear(&others);
    if (roster->latest_drop && keeps_wait)
        g_queue_push_tail(entries, roster->latest_drop);
}

void roster_move_to(Roster *roster, GQueue *entries)
{
    roster_list(roster, entries);
    if (g_queue_peek_tail(entries) == roster->latest_drop)
        roster->latest_drop = NULL;
    g_queue_clear(&roster->recordings);
    g_queue_clear(&roster->notices);
    while (!g_queue_is_empty(&roster->by_activity))
        g_free(take_out(roster, g_queue_peek_head(&roster->by_activity)));
}

void roster_free(Roster *roster)
{
    GQueue entries = G_QUEUE_INIT;
    roster_move_to(roster, &entries);
    g_queue_clear_full(&entries, g_free);
    g_free(roster->latest_drop);
    g_hash_table_unref(roster->members);
    g_free(roster);
}
