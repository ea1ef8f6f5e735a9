/* Knows how each server's state has changed, and which message is to blame. It holds the latest
 * state of each, and of earlier ones only the paths that changed with the start of their values.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/causes/causes.h"
#include "analysis/states/archive.h"
#include "analysis/states/callbacks.h"
#include "analysis/states/compare.h"
#include "secrets/knowledge.h"

/* The latest states may take so many bytes together. One that finds no room is not compared. */
#define MOST_HELD_BYTES ((size_t)256 << 20)

/* A comparison ends after so many changes, and the rest of it is unknown. */
#define MOST_CHANGES 100000

typedef struct StateTracker StateTracker;

StateTracker *states_new(const Basics *basics, const Secrets *secrets,
                         const MessageTracker *messages, const CallbackTracker *callbacks,
                         const CauseTracker *causes);
void states_free(StateTracker *tracker);

/* `glimpse` is what callbacks_track has given for the event. */
void states_track(StateTracker *tracker, const Event *event, const Glimpse *glimpse);

DEFINE_ID(VersionId, NO_VERSION);
DEFINE_ID(ChangeId, NO_CHANGE);

/* A Difference as it is kept. */
typedef struct {
    PathId path;
    ValueId old, new;
    uint8_t kind; /* a ChangeKind */
    bool is_implied;
    bool is_secret; /* one of the values, or a key in the path, has or may have a secret */
} Change;

typedef enum {
    ORIGIN_FIRST,     /* no earlier state is known */
    ORIGIN_CALLBACK,  /* a callback has left it */
    ORIGIN_ELSEWHERE, /* no callback that the trace shows has, as after sys:replace_state */
    ORIGIN_GAP,       /* events have been lost since the version before */
} StateOrigin;

/* A state that a frame shows for the first time, or that is cut and so may be new. */
typedef struct {
    EventId event;
    StateOrigin origin;
    ChangeId first_change, end_of_changes;
    VersionId previous; /* the one before it in the same process */
    ValueId name;       /* of a gen_statem's state */
    ValueId left_name;  /* the name before, if that has changed */
    bool has_changed;   /* that, or some change which is not unknown */
} StateVersion;

/* Versions are numbered from 1 to this. */
uint32_t states_count(const StateTracker *tracker);

/* All zero for NO_VERSION. */
const StateVersion *states_version(const StateTracker *tracker, VersionId id);
const Change *states_change(const StateTracker *tracker, ChangeId id);
const StateArchive *states_archive(const StateTracker *tracker);

/* The version that the event shows, or NO_VERSION. */
VersionId states_shown_in(const StateTracker *tracker, EventId event);

/* The latest version in the event's process, up to and including that event. */
VersionId states_latest(const StateTracker *tracker, EventId event);

/* The name of the state that a gen_statem is in, on a frame that shows its state or a callback. */
ValueId states_name_in(const StateTracker *tracker, EventId event);

/* Catches up with the versions so far, once the causes have been settled with the same `complete`.
 * The two questions below need this. */
void states_settle(StateTracker *tracker, bool complete);

typedef struct {
    FrameNumber message; /* its first record; NO_FRAME if none is to blame, or the trace lacks it */
    const char *topic;   /* a word for that message, or NULL */
    bool is_guess;
    VersionId next; /* the next version that the same message is to blame for */
} Blame;

const Blame *states_blame(const StateTracker *tracker, VersionId id);

/* The first version that has changed because of the message with this first record. */
VersionId states_blamed_on(const StateTracker *tracker, FrameNumber message);
