/* The trackers' entry points, a file each. Private to src/analysis.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/queue.h"

/* nodes.c */
Id nodes_find(Analysis *analysis, const EtfIdentifier *id);
Id nodes_latest_named(const Analysis *analysis, uint64_t name_hash);
void nodes_note_writer(Analysis *analysis, Id node, const EtfToken *process);

static inline uint64_t process_key(Id vm, const EtfToken *process)
{
    return etf_mix(pair_key(vm, process->id.serial) + process->kind, process->id.number);
}

/* processes.c. processes_find gives the current Naming of a pid or port; 0 for any other term. */
Id processes_find(Analysis *analysis, EtfTerm term);
bool processes_identify(Step *step);
void processes_track_birth(Step *step);

/* names.c */
Id names_new_naming(Analysis *analysis, Id process, const char *name);
Id names_owner(const Analysis *analysis, Id vm, EtfAtom name);
void names_suggest(Analysis *analysis, Id process, EtfTerm name);
void names_release(Analysis *analysis, Id process);
void names_track(Step *step);

/* initial_call.c: what `mfa` starts in the process, and the names that its arguments reveal. */
void initial_call_learn(Analysis *analysis, Id process, EtfTerm mfa);

/* messages.c */
void messages_track(Step *step);
void messages_track_sequence(Step *step);
bool messages_could_be_shifted(const Analysis *analysis, const Event *send);
void messages_note_stream(Analysis *analysis, const Event *event);
uint64_t messages_stream_key(Id process, Id other);

/* requests.c: before and after the message is paired. */
void requests_recognise(Step *step);
void requests_track(Step *step);
void requests_track_exit(Step *step);
void requests_find(const Analysis *analysis, Id event, bool complete, Findings *findings);

/* calls.c */
void calls_track_call(Step *step);
void calls_track_return(Step *step);
void calls_track_return_to(Step *step);
void calls_track_exit(Step *step);
void calls_note_enclosing(Step *step);
void calls_account(Step *step);
void calls_find(const Analysis *analysis, Id event, bool complete, Findings *findings);

/* probes.c */
void probes_track(Step *step);
void probes_find(const Analysis *analysis, Id event, Findings *findings);

/* slices.c */
void slices_track(Step *step);

/* exits.c */
void exits_track_link(Step *step);
void exits_track_signal(Step *step);
void exits_track(Step *step);
