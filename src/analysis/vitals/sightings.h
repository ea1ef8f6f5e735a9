/* Keeps where our recorder has found processes running, and the stalls that the VM has reported.
 * A trace without such samples costs this tracker nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"

typedef struct SightingTracker SightingTracker;

SightingTracker *sightings_new(void);
void sightings_free(SightingTracker *tracker);
void sightings_track(SightingTracker *tracker, const Event *event);

/* A `busy` sample. Functions are spelled as "lists:seq/2", and equal ones are the same pointer. */
typedef struct {
    EventId event;
    ProcessId process;
    int64_t looks;
    int64_t time;       /* the nanoseconds that those looks stand for */
    const char *place;  /* the function of the stack that says the most; NULL if there is none */
    const char **stack; /* the innermost function comes first */
    uint32_t depth;
    bool may_be_cut; /* the VM may have left out the outermost functions */
} Sighting;

/* A `stall` sample. */
typedef struct {
    EventId event;
    ProcessId process;
    const char *kind; /* equal kinds are the same pointer */
    int64_t count;
    int64_t longest; /* in nanoseconds, or 0 if the VM gave none */
} Stall;

/* These have Sightings and Stalls, in the order of the file. */
const GArray *sightings_of_work(const SightingTracker *tracker);
const GArray *sightings_of_stalls(const SightingTracker *tracker);
