/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/roster.h"

#include "etf/writer.h"
#include "event/observation.h"
#include "event/source.h"

#define MOST_NOTICES 1000

/* What an entry tells, where that matters to the roster. */
typedef enum {
    TELLS_OTHER,
    TELLS_RECORDING, /* how its node is traced */
    TELLS_REMARK,    /* a notice, or an alarm from before the recording */
    TELLS_PAUSE,     /* that a pause begins or ends */
    TELLS_FACTS,     /* the snapshot of a process */
    TELLS_WAIT,      /* a call from before the recording, or where its server is */
    TELLS_NAME,      /* the name that a process had already or has just taken */
    TELLS_NO_NAME,   /* the name that it has given up */
    TELLS_START,     /* the function that it was started to run */
    TELLS_STATE,     /* the state of a server, which its next change is compared with */
    TELLS_EXIT,
} Topic;

static const Topic topics[EVENT_KIND_COUNT] = {
    [EVENT_RECORDING] = TELLS_RECORDING, [EVENT_NOTICE] = TELLS_REMARK,
    [EVENT_ALARM] = TELLS_REMARK,        [EVENT_PAUSED] = TELLS_PAUSE,
    [EVENT_RESUMED] = TELLS_PAUSE,       [EVENT_PROCESS] = TELLS_FACTS,
    [EVENT_WAITING] = TELLS_WAIT,        [EVENT_STACK] = TELLS_WAIT,
    [EVENT_NAME] = TELLS_NAME,           [EVENT_REGISTER] = TELLS_NAME,
    [EVENT_UNREGISTER] = TELLS_NO_NAME,  [EVENT_SPAWNED] = TELLS_START,
    [EVENT_EXIT] = TELLS_EXIT,           [EVENT_STATE] = TELLS_STATE,
};

/* A process has the latest entry of each of these. */
enum {
    SLOT_START,
    SLOT_NAME,
    SLOT_FACTS,
    SLOT_STATE,
    SLOT_WAIT, /* its `waiting` or `stack` record, until an event shows that it has gone on */
    SLOT_COUNT
};

typedef struct {
    GList link; /* in `by_activity` */
    Entry *slots[SLOT_COUNT];
} Member;

struct Roster {
    GQueue recordings, notices, pauses;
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
    TraceEvent event;
    TraceMessage message;
    TraceObservation seen;
    entry_decode(entry, &event);
    trace_message_parse(&message, event.elements[ELEMENT_MESSAGE]);
    trace_observe(&seen, &event, &message);
    return trace_may_end_call(&seen);
}

/* A name record that says what an entry about a name or a start does, but is no event. */
static Entry *name_from(const Entry *source)
{
    g_autoptr(GByteArray) record = g_byte_array_new();
    TraceEvent event;
    TraceFrame frame;
    entry_decode(source, &event);
    trace_record_begin(record);
    etf_write_tuple(record, 4);
    etf_write_name(record, "name");
    etf_write_term(record, source->who);
    if (source->kind == EVENT_UNREGISTER)
        etf_write_u8(record, TAG_NIL_EXT);
    else
        etf_write_term(record,
                       event.elements[source->kind == EVENT_SPAWNED ? ELEMENT_MFA : ELEMENT_NAME]);
    trace_write_time(record, (TraceTime){ CLOCK_WALL, source->ns }, false);
    trace_record_finish(record, &frame);
    return entry_of_record(frame.bytes, frame.size, source->node);
}

/* A name record may have an initial call in place of a name. */
static Topic topic_of(const Entry *entry)
{
    TraceEvent event;
    TraceMfa initial_call;
    if (entry->kind != EVENT_NAME)
        return topics[entry->kind];
    entry_decode(entry, &event);
    return trace_mfa_parse(&initial_call, event.elements[ELEMENT_NAME]) ? TELLS_START : TELLS_NAME;
}

bool roster_concerns(const Entry *entry)
{
    return topics[entry->kind] != TELLS_OTHER;
}

/* A node's latest pause is kept while it lasts. Once there has been a wait, the pause may hide the
 * end of that, and so it is kept for good, with its own end. */
static void note_pause(Roster *roster, Entry *entry)
{
    for (GList *link = roster->pauses.head, *next; link; link = next) {
        next = link->next;
        const Entry *older = link->data;
        if (older->node == entry->node && (entry->kind == EVENT_PAUSED || !roster->has_had_wait)) {
            g_free(link->data);
            g_queue_delete_link(&roster->pauses, link);
        }
    }
    if (entry->kind == EVENT_PAUSED || roster->has_had_wait)
        g_queue_push_tail(&roster->pauses, entry);
    else
        g_free(entry);
}

static void learn_of_process(Roster *roster, const Entry *entry)
{
    Topic topic = topic_of(entry);
    Member *member = g_hash_table_lookup(roster->members, entry);
    if (member && member->slots[SLOT_WAIT] && may_end_call(entry)) {
        set_slot(roster, member, SLOT_WAIT, NULL);
        member = g_hash_table_lookup(roster->members, entry);
    }
    if (topic == TELLS_FACTS || topic == TELLS_WAIT) {
        roster->has_had_wait |= topic == TELLS_WAIT;
        set_slot(roster, member, topic == TELLS_WAIT ? SLOT_WAIT : SLOT_FACTS,
                 entry_of_record(entry->bytes, entry->size, entry->node));
    } else if (topic == TELLS_STATE) {
        set_slot(roster, member, SLOT_STATE,
                 entry_of_record(entry->bytes, entry->size, entry->node));
    } else if (topic == TELLS_START) {
        set_slot(roster, member, SLOT_START, name_from(entry));
    } else if (topic == TELLS_NAME || (member && topic == TELLS_NO_NAME)) {
        /* A process gives up its name after its exit, which must not bring it back. */
        set_slot(roster, member, SLOT_NAME, name_from(entry));
    } else if (member && topic == TELLS_EXIT) {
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
    Topic topic = topics[entry->kind];
    if (topic == TELLS_RECORDING) {
        g_queue_push_tail(&roster->recordings, entry);
    } else if (topic == TELLS_PAUSE) {
        note_pause(roster, entry);
    } else if (topic == TELLS_REMARK) {
        g_queue_push_tail(&roster->notices, entry);
        if (roster->notices.length > MOST_NOTICES)
            g_free(g_queue_pop_head(&roster->notices));
    } else if (entry->kind == EVENT_DROP && roster->has_had_wait) {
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
    list_all(&roster->pauses, &others);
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
    g_queue_clear(&roster->pauses);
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
