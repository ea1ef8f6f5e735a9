/* merge --align: reads the inputs once to compare their nodes' clocks, and then corrects them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"

typedef struct Aligner Aligner;

/* Finds the corrections that remain after the user's TraceShifts, and prints them. It leaves the
 * command's own sources unread. NULL on failure. */
Aligner *aligner_measure(Command *command, GArray *user_shifts);

/* The command's sources must not be read after this. */
void aligner_free(Aligner *aligner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aligner, aligner_free)

/* Replaces the command's sources with corrected ones. */
bool aligner_apply(Aligner *aligner, Command *command);

/* Whether all nodes are now on one clock. */
bool aligner_is_complete(const Aligner *aligner);
