/* One pass over the findings of a whole file, which groups what is alike.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"
#include "analysis/storage/table.h"

/* Frames that are alike, such as the timeouts of one kind of request. */
typedef struct {
    FrameNumber first;   /* in the file */
    FrameNumber example; /* the worst, or else the first */
    FrameNumber owner;   /* the incident or deadlock that they are part of, if any */
    uint64_t count;
    int64_t worst; /* the example's time, or another figure to rank the groups by */
} Group;

/* A zeroed Groups is empty. */
typedef struct {
    GArray *groups; /* of Group, in the order of their first frames; NULL if there is none */
    Table by_key;
} Groups;

static inline guint groups_count(const Groups *groups)
{
    return groups->groups ? groups->groups->len : 0;
}

static inline Group *groups_at(const Groups *groups, guint index)
{
    return &g_array_index(groups->groups, Group, index);
}

/* Counts a frame in the group of this key, and returns that. It is valid until the next call. */
Group *groups_add(Groups *groups, uint64_t key, FrameNumber frame);
void groups_clear(Groups *groups);

typedef struct {
    /* The parts of incidents and deadlocks: exits by how they are tied and how they crashed, and
     * the requests that failed with them. */
    Groups parts;
    Groups failures;       /* the other requests that failed, by server, tag and outcome */
    Groups logged_errors;  /* by the role that logged them */
    Groups replies;        /* the answered requests, by server and tag */
    Groups waiting;        /* those that have long been open at the end, likewise */
    Groups early_waits;    /* the calls that last from before the trace to its end, by server */
    Table latest_failures; /* by caller: the frame of its latest request among `failures` */

    uint64_t actions[ACTION_COUNT];
    uint64_t events, timed_events, requests, open_requests;
    int64_t first_ns, last_ns;
    FrameNumber skew_in;
} Survey;

static inline bool survey_has_waits(const Survey *survey)
{
    return groups_count(&survey->waiting) + groups_count(&survey->early_waits) > 0;
}

/* A key that processes of one kind share. One without a role is like no other. */
uint64_t survey_likeness(const Analysis *analysis, ProcessId process);

/* The caller clears it. */
Survey survey_take(const Analysis *analysis);
void survey_clear(Survey *survey);
