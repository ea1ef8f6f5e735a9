/* The limits that end a recording by what it has counted: its events, their rate and its size. The
 * agent keeps well within the last by pausing, unless what never pauses fills the file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/job.h"
#include "live/stream/entry.h"

/* What one node's recording has had so far. A zeroed one is ready for use. */
typedef struct {
    uint64_t events;
    int64_t second; /* the latest of the clock that had an event */
    uint64_t events_in_second;
    char *verdict; /* the notice of the limit that was met, or NULL; its owner frees it */
} NodeCounts;

/* Whether the entry belongs in the recording. `size` counts the bytes of all nodes. */
bool limits_admit(const LiveJob *job, NodeCounts *counts, uint64_t *size, const Entry *entry);

/* Whether a live capture has met the limit on events that it has by default. Wireshark passes a
 * default like any other value, so only the number tells. */
bool limits_met_default(const LiveJob *job, const NodeCounts *counts);

/* Adds to a notice the option that sets its limit, where the user has a command line. */
char *limits_name_option(const LiveJob *job, const char *notice, size_t option);
