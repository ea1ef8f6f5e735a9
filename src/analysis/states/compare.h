/* Works out how two states differ, in time that is linear in their size. docs/state.md has the
 * rules. The differences, applied to the old state, give the new one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/identity/nodes.h"
#include "analysis/states/path.h"

typedef enum {
    CHANGE_REPLACED,
    CHANGE_ADDED,   /* in a list, its position is that in the new one */
    CHANGE_REMOVED, /* in a list, its position is that in the old one */
    CHANGE_UNKNOWN, /* one of the two is cut here, so nothing shows whether it has changed */
} ChangeKind;

typedef struct {
    ChangeKind kind;
    /* It is a key or a field inside a value that has come or gone, whose own difference precedes
     * it. It tells nothing new, but lets that key be found. */
    bool is_implied;
    const Path *path;
    EtfTerm old, new; /* each is absent where there is no such value */
} Difference;

/* The difference is valid only during the call. The comparison ends if this returns false. */
typedef bool DifferenceVisit(void *data, const Difference *difference);

/* Both terms must be sound, and their spans must hold nothing else. To compare a state with itself
 * lists where it is cut. False if `visit` has ended the comparison. */
bool compare_states(NodeTracker *nodes, EtfTerm old, EtfTerm new, DifferenceVisit *visit,
                    void *data);
