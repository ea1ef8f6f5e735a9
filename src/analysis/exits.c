/* Follows an exit along links to the processes that died of it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"

/* Each process lists everyone it was ever linked to, and the table says which links still hold. */
enum {
    UNLINKED = 1,
    LINKED
};

static void list_link(Analysis *analysis, Id process, Id other)
{
    Id link = add_zeroed(analysis->links);
    *link_at(analysis, link) = (Link){ other, process_at(analysis, process)->links };
    process_at(analysis, process)->links = link;
}

void exits_track_link(Step *step)
{
    Analysis *analysis = step->analysis;
    Id other = process_id_of(analysis, step->event->peer),
       state = step->parsed->kind == EVENT_LINK ? LINKED : UNLINKED;
    if (other &&
        !table_set(&analysis->live_links, messages_stream_key(step->process, other), state)) {
        list_link(analysis, step->process, other);
        list_link(analysis, other, step->process);
    }
}

void exits_track_signal(Step *step)
{
    Id sender = step->message->kind == MESSAGE_EXIT
                    ? processes_find(step->analysis, step->message->process)
                    : 0;
    step_process(step)->signalled_by = process_id_of(step->analysis, sender);
}

static bool died_alike(const Analysis *analysis, const Process *process, Id other)
{
    return process_at(analysis, other)->exited &&
           process_at(analysis, other)->reason == process->reason;
}

static Id cause_of_exit(Step *step)
{
    Analysis *analysis = step->analysis;
    const Process *process = step_process(step);
    Id cause = 0;
    for (Id id = process->links; id; id = link_at(analysis, id)->next) {
        Id other = link_at(analysis, id)->other;
        if (died_alike(analysis, process, other) &&
            table_get(&analysis->live_links, messages_stream_key(step->process, other)) == LINKED &&
            (!cause || process_at(analysis, other)->exited < process_at(analysis, cause)->exited))
            cause = other;
    }
    /* A behaviour that traps exits still follows its parent, with the same reason. */
    if (!cause && died_alike(analysis, process, process->signalled_by)) {
        cause = process->signalled_by;
        add_guess(step->event, GUESS_TRAPPED_EXIT);
    }
    if (cause && process_at(analysis, cause)->exited < analysis->last_gap)
        add_guess(step->event, GUESS_ACROSS_GAP);
    return cause;
}

void exits_track(Step *step)
{
    Analysis *analysis = step->analysis;
    EtfTerm reason = step->parsed->roles[ROLE_REASON];
    Process *process = step_process(step);
    if (process->exited)
        return;
    process->reason = etf_hash(&analysis->hasher, reason);
    Id cause = etf_is_atom(reason, "normal") ? 0 : cause_of_exit(step);
    process->exited = step->id;
    process->exit_root = cause ? process_at(analysis, cause)->exit_root : step->id;
    if (cause &&
        vm_of(analysis, process_at(analysis, cause)->naming) != vm_of(analysis, step->event->who)) {
        add_guess(step->event, GUESS_EXIT_ORDER);
        add_guess(event_at(analysis, process->exit_root), GUESS_EXIT_ORDER);
    }
    if (cause && step->parsed->kind == EVENT_EXIT)
        process_of(analysis, event_at(analysis, process->exit_root)->who)->linked_exits++;
    names_release(analysis, step->process);
}
