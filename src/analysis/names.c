/* Who had which registered name, and when.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"
#include "event/reason.h"
#include "event/spelling.h"
#include "syntax/print.h"

static uint64_t name_key(Id vm, EtfAtom name)
{
    return etf_mix(etf_hash_atom(name), vm);
}

Id names_new_naming(Analysis *analysis, Id id, const char *name)
{
    Process *process = process_at(analysis, id);
    Id naming = add_zeroed(analysis->namings);
    *naming_at(analysis, naming) = *naming_at(analysis, process->naming);
    naming_at(analysis, naming)->process = id;
    naming_at(analysis, naming)->name = name;
    if (name)
        process->last_named = naming;
    return process->naming = naming;
}

Id names_owner(const Analysis *analysis, Id vm, EtfAtom name)
{
    return process_at(analysis, table_get(&analysis->process_of_name, name_key(vm, name)))->naming;
}

static const char *spell(Analysis *analysis, EtfTerm name)
{
    TEXT_ON_STACK(text, KEPT_TEXT_SIZE);
    trace_add_party(&text, name);
    return intern(analysis, &text);
}

static void unlist(Analysis *analysis, Id id)
{
    Process *process = process_at(analysis, id);
    if (process->name_key && table_get(&analysis->process_of_name, process->name_key) == id)
        table_set(&analysis->process_of_name, process->name_key, 0);
    process->name_key = 0;
}

/* Makes sends to the name reach the process. Returns the process that they reached before. */
static Id list(Analysis *analysis, Id id, EtfTerm name)
{
    Process *process = process_at(analysis, id);
    EtfToken atom;
    if (process->exited || !etf_match(name, ETF_ATOM, &atom))
        return 0;
    unlist(analysis, id);
    process->name_key = name_key(vm_of(analysis, process->naming), atom.atom);
    return table_set(&analysis->process_of_name, process->name_key, id);
}

/* The process has had this name for a while, if we knew of none. */
static bool name_in_hindsight(Analysis *analysis, Id naming, EtfTerm name)
{
    if (naming_at(analysis, naming)->name)
        return false;
    naming_at(analysis, naming)->name = spell(analysis, name);
    process_of(analysis, naming)->last_named = naming;
    return true;
}

void names_release(Analysis *analysis, Id id)
{
    unlist(analysis, id);
    if (naming_at(analysis, process_at(analysis, id)->naming)->name)
        names_new_naming(analysis, id, NULL);
}

void names_suggest(Analysis *analysis, Id id, EtfTerm name)
{
    Id naming = process_at(analysis, id)->naming;
    EtfToken atom;
    Id owner =
        etf_match(name, ETF_ATOM, &atom)
            ? process_id_of(analysis, names_owner(analysis, vm_of(analysis, naming), atom.atom))
            : 0;
    /* The trace would show that such an owner had let go. Any other may have died unseen. */
    if (!id || owner == id || process_at(analysis, owner)->registered ||
        !name_in_hindsight(analysis, naming, name))
        return;
    if (owner)
        names_release(analysis, owner);
    list(analysis, id, name);
}

static void track_register(Step *step, EtfTerm name)
{
    Analysis *analysis = step->analysis;
    const char *text = spell(analysis, name);
    if (naming_at(analysis, step->event->who)->name != text)
        step->event->who = names_new_naming(analysis, step->process, text);
    Id before = list(analysis, step->process, name);
    if (before && before != step->process)
        names_release(analysis, before);
}

static void track_unregister(Step *step, EtfTerm name)
{
    Analysis *analysis = step->analysis;
    Id exited = step_process(step)->exited;
    if (exited)
        step->event->who = event_at(analysis, exited)->who;
    name_in_hindsight(analysis, step->event->who, name);
    names_release(analysis, step->process);
}

/* ttb lists names and initial calls without times; inviso's have times, and [] ends one. */
static void track_listed_name(Step *step, EtfTerm name)
{
    Analysis *analysis = step->analysis;
    TraceMfa mfa;
    if (trace_mfa_parse(&mfa, name)) {
        initial_call_learn(analysis, step->process, name);
    } else if (etf_is(name, ETF_NIL)) {
        names_release(analysis, step->process);
    } else if (!etf_is(name, ETF_ATOM)) {
        name_in_hindsight(analysis, step->event->who, name);
    } else if (step->event->clock != CLOCK_NONE) {
        track_register(step, name);
    } else {
        if (!name_in_hindsight(analysis, step->event->who, name))
            step->event->who = names_new_naming(analysis, step->process, spell(analysis, name));
        /* Two had the name, and nothing says when. */
        if (list(analysis, step->process, name))
            unlist(analysis, step->process);
    }
}

void names_track(Step *step)
{
    EtfTerm name = step->parsed->roles[ROLE_NAME];
    step_process(step)->registered |= step->parsed->kind == EVENT_REGISTER;
    if (step->parsed->kind == EVENT_REGISTER)
        track_register(step, name);
    else if (step->parsed->kind == EVENT_UNREGISTER)
        track_unregister(step, name);
    else
        track_listed_name(step, name);
}
