/* Starts the Erlang helper, which attaches to a node, loads the agent there, and writes the
 * node's events to a pipe as trace records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/options.h"
#include "live/release.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GPid process;
    int records;  /* the pipe that the trace records come from */
    int lifeline; /* the helper ends when this pipe closes, however its starter ends */
} LiveHelper;

/* `folder` holds the helper and the agent. `values` has a string for each of `live_options`. */
bool live_helper_start(LiveHelper *helper, const char *folder, const char *const *values,
                       GError **error);

typedef struct {
    const LiveRelease *release; /* may be NULL; else an empty node or cookie file is its own */
    bool cluster;               /* the nodes that these are connected to are recorded too */
} LiveRecording;

/* The same for `erltrace record`. The value of LIVE_NODE may be several names, with commas between.
 * `records` then gives the packets of cli/record/channel.h, and a byte on `lifeline` asks all nodes
 * to finish. A terminal's Ctrl-C does not reach this helper, which has the last events to
 * deliver. */
bool live_helper_start_recording(LiveHelper *helper, const char *folder, const char *const *values,
                                 const LiveRecording *recording, GError **error);

/* Ends the helper and waits for it. False if it failed. It has then printed the cause itself, and
 * ended its records with a notice if tracing was broken off. If it could not, as when it was
 * killed, `error` is set and the caller must do both. */
bool live_helper_finish(LiveHelper *helper, GError **error);
