/* Starts the Erlang helper, which attaches to nodes, loads the agent there, and stands at the
 * other end of the channel.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/stream/stream.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GPid process;
    int records;  /* the channel's input */
    int lifeline; /* the channel's output; the helper ends when this closes, however we end */
} LiveHelper;

/* `folder` holds the helper and the agent. A terminal's Ctrl-C does not reach the helper, which has
 * the last events to deliver. */
bool live_helper_start(LiveHelper *helper, const char *folder, const LiveJob *job, GError **error);

/* Ends the helper and waits for it. False if it failed, or gave the stream neither a record nor a
 * refusal. It has then printed the cause itself, unless it could not, as when it was killed:
 * `error` is then set. */
bool live_helper_finish(LiveHelper *helper, const LiveStream *stream, GError **error);
