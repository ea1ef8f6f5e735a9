/* Knows what code each process runs: from its spawn, from a list such as ttb's, from our snapshot,
 * or from the work that an Elixir Task is sent.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/messages.h"

typedef struct InitialCallTracker InitialCallTracker;

InitialCallTracker *initial_calls_new(const Basics *basics, const MessageTracker *messages);
void initial_calls_free(InitialCallTracker *tracker);
void initial_calls_track(InitialCallTracker *tracker, const Event *event);

/* Such as "my_server:init/1". NULL if it is not known. */
const char *initial_calls_of(const InitialCallTracker *tracker, ProcessId process);

/* The same, unless that is only proc_lib's wrapper, which may hide any code. Then it is the
 * function that the snapshot found running, or NULL. */
const char *initial_calls_code_of(const InitialCallTracker *tracker, ProcessId process);
