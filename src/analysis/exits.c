/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/exits.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "etf/term.h"
#include "event/facts.h"

DEFINE_ID(LinkId, NO_LINK);

/* An entry in a process's list of all that it was ever linked to. */
typedef struct {
    ProcessId other;
    LinkId next;
} Link;

typedef enum {
    NEVER_LINKED,
    LINKED,
    UNLINKED
} LinkState;

typedef struct {
    LinkId links;
    ProcessId signalled_by; /* if the latest message that it received is an exit signal */

    /* These are set when it exits. */
    uint64_t reason_hash;
    ProcessId cause;          /* the linked process that it died of */
    ProcessId root;           /* the first of its chain to exit, which may be itself */
    uint32_t followers;       /* of a root: the processes that died of it */
    bool chain_crosses_nodes; /* of a root */
    Guesses guesses;
} Fate;

struct ExitTracker {
    const Basics *basics;
    Rows fates;
    Rows links;
    Table link_states; /* by pair of processes */
};

ROW_ACCESSORS(ExitTracker, fates, ProcessId, Fate, fate_of, edit_fate);
ROW_ACCESSORS(ExitTracker, links, LinkId, Link, link_at, edit_link);

ExitTracker *exits_new(const Basics *basics)
{
    ExitTracker *tracker = g_new(ExitTracker, 1);
    *tracker = (ExitTracker){ .basics = basics };
    return tracker;
}

void exits_free(ExitTracker *tracker)
{
    rows_clear(&tracker->fates);
    rows_clear(&tracker->links);
    table_clear(&tracker->link_states);
    g_free(tracker);
}

static void list_link(ExitTracker *tracker, ProcessId process, ProcessId other)
{
    Fate *fate = edit_fate(tracker, process);
    LinkId link = rows_new_id(&tracker->links);
    *edit_link(tracker, link) = (Link){ other, fate->links };
    fate->links = link;
}

static void set_link(ExitTracker *tracker, ProcessId process, NamingId party, LinkState state)
{
    ProcessId other = process_named(tracker->basics, party);
    if (!other)
        return;
    uint64_t key = key_of_unordered_pair(process, other);
    if (table_set(&tracker->link_states, key, state) == NEVER_LINKED) {
        list_link(tracker, process, other);
        list_link(tracker, other, process);
    }
}

/* A snapshot may have been taken before an unlink that stands before it. */
static void track_description(ExitTracker *tracker, const Event *event)
{
    EtfElements links = etf_elements(trace_facts_parse(event->seen->facts).links);
    for (EtfTerm link; etf_next_element(&links, &link);) {
        NamingId other = processes_identify(tracker->basics->processes, link);
        uint64_t key = key_of_unordered_pair(event->process, process_named(tracker->basics, other));
        if (table_get(&tracker->link_states, key) == NEVER_LINKED)
            set_link(tracker, event->process, other, LINKED);
    }
}

static bool are_linked(const ExitTracker *tracker, ProcessId one, ProcessId other)
{
    return table_get(&tracker->link_states, key_of_unordered_pair(one, other)) == LINKED;
}

static void track_receive(ExitTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    NamingId sender = message->kind == MESSAGE_EXIT
                          ? processes_identify(tracker->basics->processes, message->process)
                          : NO_NAMING;
    edit_fate(tracker, event->process)->signalled_by = process_named(tracker->basics, sender);
}

static EventId exit_of(const ExitTracker *tracker, ProcessId process)
{
    return processes_exit(tracker->basics->processes, process);
}

static bool died_alike(const ExitTracker *tracker, const Fate *fate, ProcessId other)
{
    return fate_of(tracker, other)->root &&
           fate_of(tracker, other)->reason_hash == fate->reason_hash;
}

/* Of the linked processes that have died alike, the first. */
static ProcessId linked_cause(const ExitTracker *tracker, ProcessId process)
{
    const Fate *fate = fate_of(tracker, process);
    ProcessId cause = NO_PROCESS;
    for (LinkId id = fate->links; id; id = link_at(tracker, id)->next) {
        ProcessId other = link_at(tracker, id)->other;
        if (died_alike(tracker, fate, other) && are_linked(tracker, process, other) &&
            (!cause || exit_of(tracker, other) < exit_of(tracker, cause)))
            cause = other;
    }
    return cause;
}

static void join_chain(ExitTracker *tracker, const Event *event, ProcessId cause)
{
    Fate *fate = edit_fate(tracker, event->process);
    NamingId causer = namings_current(tracker->basics->namings, cause);
    fate->cause = cause;
    fate->root = fate_of(tracker, cause)->root;
    Fate *root = edit_fate(tracker, fate->root);
    assert(root->root == fate->root);

    /* A port that closes with its owner is nothing that a user would count. */
    if (event->seen->action == ACTION_EXIT)
        root->followers++;
    if (losses_since(tracker->basics->losses, exit_of(tracker, cause), event->who) ||
        losses_since(tracker->basics->losses, exit_of(tracker, cause), causer))
        fate->guesses |= guess_bit(GUESS_ACROSS_GAP);
    fate->guesses |= fate_of(tracker, cause)->guesses;
}

static SystemId home_of(const ExitTracker *tracker, ProcessId process)
{
    return namings_system(tracker->basics->namings,
                          namings_current(tracker->basics->namings, process));
}

/* Two nodes' clocks may have swapped cause and effect. That can put the wrong exit first, and can
 * cut one chain into several, so all chains that meet across nodes are in doubt as a whole. */
static void doubt_if_remote(ExitTracker *tracker, ProcessId process, ProcessId other)
{
    const Fate *fate = fate_of(tracker, process);
    if (!died_alike(tracker, fate, other) || home_of(tracker, other) == home_of(tracker, process))
        return;
    edit_fate(tracker, fate->root)->chain_crosses_nodes = true;
    edit_fate(tracker, fate_of(tracker, other)->root)->chain_crosses_nodes = true;
}

static void doubt_remote_neighbours(ExitTracker *tracker, ProcessId process)
{
    const Fate *fate = fate_of(tracker, process);
    for (LinkId id = fate->links; id; id = link_at(tracker, id)->next)
        doubt_if_remote(tracker, process, link_at(tracker, id)->other);
    doubt_if_remote(tracker, process, fate->signalled_by);
}

static void track_exit(ExitTracker *tracker, const Event *event)
{
    Fate *fate = edit_fate(tracker, event->process);
    fate->reason_hash = nodes_hash_term(tracker->basics->nodes, event->seen->reason, NULL);
    bool can_spread = !etf_is_atom(event->seen->reason, "normal");
    ProcessId cause = can_spread ? linked_cause(tracker, event->process) : NO_PROCESS;

    /* A behaviour that traps exits still follows its parent, with the same reason. */
    if (can_spread && !cause && died_alike(tracker, fate, fate->signalled_by)) {
        cause = fate->signalled_by;
        fate->guesses |= guess_bit(GUESS_TRAPPED_EXIT);
    }
    if (cause)
        join_chain(tracker, event, cause);
    else
        fate->root = event->process;
    if (can_spread)
        doubt_remote_neighbours(tracker, event->process);
}

void exits_track(ExitTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    if (action == ACTION_LINK || action == ACTION_UNLINK)
        set_link(tracker, event->process, event->other, action == ACTION_LINK ? LINKED : UNLINKED);
    else if (action == ACTION_DESCRIBE)
        track_description(tracker, event);
    else if (action == ACTION_RECEIVE && event->seen->content.parts)
        track_receive(tracker, event);
    else if (exit_of(tracker, event->process) == event->id)
        track_exit(tracker, event);
}

ProcessId exits_followed(const ExitTracker *tracker, ProcessId process)
{
    return fate_of(tracker, process)->cause;
}

ProcessId exits_first_of_chain(const ExitTracker *tracker, ProcessId process)
{
    return fate_of(tracker, process)->root;
}

bool exits_were_linked(const ExitTracker *tracker, ProcessId one, ProcessId other)
{
    return table_get(&tracker->link_states, key_of_unordered_pair(one, other)) != NEVER_LINKED;
}

uint64_t exits_reason_hash(const ExitTracker *tracker, ProcessId process)
{
    return fate_of(tracker, process)->reason_hash;
}

Guesses exits_find(const ExitTracker *tracker, EventId event, ExitFindings *found)
{
    ProcessId process = process_of(tracker->basics, event);
    *found = (ExitFindings){ 0 };
    if (exit_of(tracker, process) != event)
        return 0;
    const Fate *fate = fate_of(tracker, process);
    found->root_in = event_log_frame(tracker->basics->log, exit_of(tracker, fate->root));
    found->linked_exits = fate->followers;
    bool crosses_nodes = fate_of(tracker, fate->root)->chain_crosses_nodes;
    return fate->guesses | (crosses_nodes ? guess_bit(GUESS_EXIT_ORDER) : 0);
}
