/* The state of the state tracker, which only its own files include:
 *   states.c        compares each state with the one before, and answers the questions
 *   state_blames.c  finds the message behind each change
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/states/states.h"

/* A copy of a state, with its secrets once someone has needed those. */
typedef struct {
    EtfTerm term; /* it owns these bytes; absent if there was no room for them */
    bool has_cut, was_searched;
    GArray *secrets;
} StateCopy;

typedef struct {
    uint64_t owner;
    StateCopy copy;
    ValueId name;
    uint64_t name_hash;
    EventId seen_in;
    bool is_proved; /* it is no mere argument of a function that looks like a callback */
} Held;

typedef struct {
    GHashTable *held; /* by the owner of a glimpse; NULL once the process has exited */
    GArray *versions; /* their ids, in order */
    bool is_recorded; /* our recorder notes its states, so those in its callbacks are repeats */
} Holder;

struct StateTracker {
    const Basics *basics;
    const Secrets *secrets;
    const MessageTracker *messages;
    const CallbackTracker *callbacks;
    const CauseTracker *causes;
    StateArchive archive;
    Rows holders, versions, version_ids, changes;
    size_t held_bytes;

    /* The rest is worked out on demand, and forgotten when a review changes the causes. */
    VersionId settled;
    EventId reviewed;
    Rows blames;
    Table first_blamed, last_blamed; /* by the message's frame */
};

ROW_ACCESSORS(StateTracker, holders, ProcessId, Holder, holder_at, edit_holder);
ROW_ACCESSORS(StateTracker, versions, VersionId, StateVersion, version_at, edit_version);
ROW_ACCESSORS(StateTracker, version_ids, EventId, VersionId, version_of, edit_version_of);
ROW_ACCESSORS(StateTracker, changes, ChangeId, Change, change_at, edit_change);
ROW_ACCESSORS(StateTracker, blames, VersionId, Blame, blame_at, edit_blame);

void state_blames_forget(StateTracker *tracker);
