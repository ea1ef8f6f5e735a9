/* Works out by how much to move each node's times, so that no message arrives before it is sent.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/clocks.h"

#include <stdbool.h>

typedef enum {
    ALIGNED_AS_REFERENCE, /* its clock is kept, and others may be set by it */
    ALIGNED_BOTH_WAYS,    /* messages lead from a reference to it and back */
    ALIGNED_WITH_DRIFT,   /* so they do, but no one shift fits them all */
} AlignmentKind;

typedef struct {
    const char *node; /* given */
    bool is_fixed;    /* given: the user has set this clock */

    AlignmentKind kind;
    size_t reference;    /* the index of the node whose clock it is set by, which may be its own */
    int64_t shift;       /* to add to its times */
    int64_t uncertainty; /* of that, in either direction; with drift, half of what is left over */
    bool was_pushed;     /* with its group, by the least that messages in one direction demand */
} NodeAlignment;

/* Nodes that messages connect in both directions, directly or through others, are a group. Its
 * reference is its fixed nodes, or else the first in this array. */
void alignment_solve(const Clocks *clocks, NodeAlignment *nodes, size_t count);
