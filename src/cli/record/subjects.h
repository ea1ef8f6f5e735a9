/* The two things that can be recorded. `sources` is the folder of our Erlang sources. Each function
 * returns when the recording has ended, and leaves a failure in the command's `error`.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/record/recording.h"

/* Nodes that are running, through the helper. False if that failed, even if it has said so itself.
 */
bool record_nodes(Command *command, Recording *recording, const RecordSettings *settings,
                  const char *sources);

/* A VM of the command in the settings. Returns that command's exit status, as a shell gives it. */
int record_launched(Command *command, Recording *recording, const RecordSettings *settings,
                    const char *sources);
