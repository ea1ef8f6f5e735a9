/* Starts the Erlang helper, which attaches to a node, loads the agent there, and writes the
 * node's events to a pipe as trace records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/options.h"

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

/* Ends the helper and waits for it. False if it failed. It has then printed the cause itself, and
 * ended its records with a notice if tracing was broken off. If it could not, as when it was
 * killed, `error` is set and the caller must do both. */
bool live_helper_finish(LiveHelper *helper, GError **error);
