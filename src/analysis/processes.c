/* Gives each process and port one identity, from its birth on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"
#include "syntax/identifier.h"

static bool is_process(EtfTerm term, EtfToken *token)
{
    return etf_peek(term, token) && (token->kind == ETF_PID || token->kind == ETF_PORT);
}

static const char *spell(Analysis *analysis, const EtfToken *token, EtfSpelling spelling)
{
    TEXT_ON_STACK(text, ETF_IDENTIFIER_SIZE);
    etf_add_identifier(&text, token, spelling);
    return g_string_chunk_insert(analysis->strings, text_string(&text));
}

/* With `acting`, a process that has exited is a new one with the same number. */
static Id find(Analysis *analysis, Id node, const EtfToken *token, bool acting)
{
    uint64_t key = process_key(node_at(analysis, node)->vm, token);
    Id process = table_get(&analysis->process_of_key, key);
    if (!process || (acting && process_at(analysis, process)->exited)) {
        process = add_zeroed(analysis->processes);
        table_set(&analysis->process_of_key, key, process);
    }
    const Naming *current = naming_at(analysis, process_at(analysis, process)->naming);
    if (current->node != node) {
        Naming *naming = naming_at(analysis, names_new_naming(analysis, process, current->name));
        naming->node = node;
        naming->text = spell(analysis, token, ETF_WITH_NODE);
        naming->local = spell(analysis, token, ETF_LOCAL);
    }
    return process_at(analysis, process)->naming;
}

Id processes_find(Analysis *analysis, EtfTerm term)
{
    EtfToken token;
    return is_process(term, &token) ? find(analysis, nodes_find(analysis, &token.id), &token, false)
                                    : 0;
}

static void note_traced(Process *process, const TraceEvent *parsed)
{
    process->has_acted = true;
    if (!parsed->roles[ROLE_SCHEDULER].start)
        process->lacks_scheduler = true;
}

bool processes_identify(Step *step)
{
    Analysis *analysis = step->analysis;
    const TraceEvent *parsed = step->parsed;
    TraceEventKind kind = parsed->kind;
    EtfToken who, parent;
    if (!is_process(parsed->roles[ROLE_WHO], &who))
        return false;

    bool traced = kind < EVENT_SEQ_SEND;
    Id node = nodes_find(analysis, &who.id);
    if (traced)
        nodes_note_writer(analysis, node,
                          is_process(parsed->roles[ROLE_PARENT], &parent) ? &parent : &who);
    bool acting =
        who.kind == ETF_PID && (kind == EVENT_RECEIVE || kind == EVENT_CALL ||
                                kind == EVENT_SPAWN || kind == EVENT_SPAWNED || kind == EVENT_EXIT);
    step->event->who = find(analysis, node, &who, acting);
    step->process = process_id_of(analysis, step->event->who);
    step->event->inbound = parsed->to.start == who.start;
    step->event->peer = processes_find(analysis, step->event->inbound ? parsed->from : parsed->to);
    if (traced)
        note_traced(step_process(step), parsed);
    return true;
}

/* The parent's `spawn` and the child's `spawned` tell of one birth, in either order. */
void processes_track_birth(Step *step)
{
    Analysis *analysis = step->analysis;
    Event *event = step->event;
    EtfToken token;
    if (!event->inbound && event->peer) {
        const Process *known = process_of(analysis, event->peer);
        bool late_for_this_life = known->seen_spawned && !known->seen_spawn;
        if (known->exited && !late_for_this_life && is_process(step->parsed->to, &token))
            event->peer = find(analysis, nodes_find(analysis, &token.id), &token, true);
    }
    Id id = process_id_of(analysis, event->inbound ? event->who : event->peer);
    if (!id)
        return;
    Process *child = process_at(analysis, id);
    child->seen_spawned |= event->inbound;
    child->seen_spawn |= !event->inbound;
    if (child->spawned)
        return;
    child->spawned = step->id;
    child->parent = event->inbound ? event->peer : event->who;
    initial_call_learn(analysis, id, step->parsed->roles[ROLE_MFA]);
}
