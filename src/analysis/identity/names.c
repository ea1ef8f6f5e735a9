/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/identity/names.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "event/facts.h"
#include "event/spelling.h"
#include "event/start.h"
#include "syntax/escape.h"

typedef struct {
    uint64_t name_key;        /* under which it was last entered in `owners`; 0 if it is not */
    bool registration_traced; /* one change of its name was traced, so any other would be */
} NameState;

struct NameTracker {
    const Basics *basics;
    Rows states;
    Table owners; /* by system and name */
    Texts names;
};

ROW_ACCESSORS(NameTracker, states, ProcessId, NameState, state_of, edit_state);

NameTracker *names_new(const Basics *basics)
{
    NameTracker *tracker = g_new(NameTracker, 1);
    *tracker = (NameTracker){ .basics = basics };
    return tracker;
}

void names_free(NameTracker *tracker)
{
    rows_clear(&tracker->states);
    table_clear(&tracker->owners);
    texts_clear(&tracker->names);
    g_free(tracker);
}

static uint64_t key_of_name(SystemId system, EtfAtom name)
{
    return etf_mix(etf_hash_atom(name), system);
}

/* The key of a name on this process's system. 0 unless the name is an atom. */
static uint64_t key_beside(const NameTracker *tracker, ProcessId process, EtfTerm name)
{
    EtfToken atom;
    if (!etf_match(name, ETF_ATOM, &atom))
        return 0;
    NamingId naming = namings_current(tracker->basics->namings, process);
    return key_of_name(namings_system(tracker->basics->namings, naming), atom.atom);
}

NamingId names_owner(const NameTracker *tracker, SystemId system, EtfAtom name)
{
    return namings_current(tracker->basics->namings,
                           table_get(&tracker->owners, key_of_name(system, name)));
}

/* Equal names get the same pointer. */
static const char *spell(NameTracker *tracker, EtfTerm name)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    trace_add_party(&text, name);
    return texts_keep(&tracker->names, text_string(&text));
}

static void stop_owning(NameTracker *tracker, ProcessId process)
{
    uint64_t key = state_of(tracker, process)->name_key;
    if (!key)
        return;
    if (table_get(&tracker->owners, key) == process)
        table_set(&tracker->owners, key, NO_PROCESS);
    edit_state(tracker, process)->name_key = 0;
}

/* Makes sends to the name reach this process. Returns the other one that they reached before. */
static ProcessId start_owning(NameTracker *tracker, ProcessId process, EtfTerm name)
{
    uint64_t key = key_beside(tracker, process, name);
    if (!key || processes_exit(tracker->basics->processes, process))
        return NO_PROCESS;
    stop_owning(tracker, process);
    edit_state(tracker, process)->name_key = key;
    return table_set(&tracker->owners, key, process);
}

static void release_name(NameTracker *tracker, ProcessId process)
{
    stop_owning(tracker, process);
    if (namings_name(tracker->basics->namings, namings_current(tracker->basics->namings, process)))
        namings_rename(tracker->basics->namings, process, NULL);
}

/* The process has had this name for a while. False if it was known by a name then. */
static bool name_in_hindsight(NameTracker *tracker, NamingId naming, EtfTerm name)
{
    if (namings_name(tracker->basics->namings, naming))
        return false;
    namings_name_in_hindsight(tracker->basics->namings, naming, spell(tracker, name));
    return true;
}

/* A snapshot or the arguments of a spawn say that the process has this name, or will ask for it. */
static void suggest(NameTracker *tracker, ProcessId process, EtfTerm name)
{
    if (!process || !name.start)
        return;
    ProcessId owner = table_get(&tracker->owners, key_beside(tracker, process, name));
    /* If the owner's registration is traced, it still has the name, and this start will fail.
     * Any other owner may have died unseen. */
    if (owner == process || state_of(tracker, owner)->registration_traced ||
        !name_in_hindsight(tracker, namings_current(tracker->basics->namings, process), name))
        return;
    if (owner)
        release_name(tracker, owner);
    start_owning(tracker, process, name);
}

static void track_birth(NameTracker *tracker, const Event *event)
{
    ProcessId child = processes_born_in(tracker->basics->processes, event);
    TraceStart start;
    if (!child || !trace_start_parse(&start, event->seen->function))
        return;
    NamingId parent = processes_parent(tracker->basics->processes, child);
    suggest(tracker, process_named(tracker->basics, parent), start.parent_name);
    suggest(tracker, child, start.name);
}

static NamingId track_register(NameTracker *tracker, const Event *event)
{
    const char *name = spell(tracker, event->seen->name);
    NamingId naming = namings_name(tracker->basics->namings, event->who) == name
                          ? event->who
                          : namings_rename(tracker->basics->namings, event->process, name);
    ProcessId previous_owner = start_owning(tracker, event->process, event->seen->name);
    assert(previous_owner != event->process);
    if (previous_owner)
        release_name(tracker, previous_owner);
    return naming;
}

/* A process that exits is unregistered just after, and the name then belongs on its exit too. */
static NamingId track_unregister(NameTracker *tracker, const Event *event)
{
    EventId exit = processes_exit(tracker->basics->processes, event->process);
    NamingId naming = exit ? event_log_at(tracker->basics->log, exit)->who : event->who;
    name_in_hindsight(tracker, naming, event->seen->name);
    release_name(tracker, event->process);
    return naming;
}

/* ttb lists every name that a process ever had, and no times. */
static NamingId track_untimed_name(NameTracker *tracker, const Event *event)
{
    EtfTerm name = event->seen->name;
    NamingId naming =
        name_in_hindsight(tracker, event->who, name)
            ? event->who
            : namings_rename(tracker->basics->namings, event->process, spell(tracker, name));
    /* If two processes had the name, nothing says which of them a send reached. */
    if (start_owning(tracker, event->process, name))
        stop_owning(tracker, event->process);
    return naming;
}

/* A list has atoms, global names, initial calls, and [] where a name ends. */
static NamingId track_listed_name(NameTracker *tracker, const Event *event)
{
    EtfTerm name = event->seen->name;
    TraceMfa initial_call;
    if (etf_is(name, ETF_ATOM))
        return event->seen->clock == CLOCK_NONE ? track_untimed_name(tracker, event)
                                                : track_register(tracker, event);
    if (etf_is(name, ETF_NIL))
        release_name(tracker, event->process);
    else if (!trace_mfa_parse(&initial_call, name))
        name_in_hindsight(tracker, event->who, name);
    return event->who;
}

/* A snapshot may have been taken before events that stand before it, so those know better. */
static void track_description(NameTracker *tracker, const Event *event)
{
    if (!state_of(tracker, event->process)->registration_traced &&
        !processes_exit(tracker->basics->processes, event->process))
        suggest(tracker, event->process, trace_facts_parse(event->seen->facts).name);
}

NamingId names_track(NameTracker *tracker, const Event *event)
{
    switch (event->seen->action) {
    case ACTION_REGISTER:
        edit_state(tracker, event->process)->registration_traced = true;
        return track_register(tracker, event);
    case ACTION_UNREGISTER:
        edit_state(tracker, event->process)->registration_traced = true;
        return track_unregister(tracker, event);
    case ACTION_LIST_NAME:
        return track_listed_name(tracker, event);
    case ACTION_DESCRIBE:
        track_description(tracker, event);
        return event->who;
    case ACTION_SPAWN:
        track_birth(tracker, event);
        return event->who;
    case ACTION_EXIT:
    case ACTION_CLOSE:
        release_name(tracker, event->process);
        return event->who;
    default:
        return event->who;
    }
}
