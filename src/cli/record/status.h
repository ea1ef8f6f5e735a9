/* What erltrace record tells the user on standard error, while it runs and at its end.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/record/recording.h"

/* Says which nodes are being traced, and what will stop that. */
void status_announce(Command *command, const Recording *recording, const RecordSettings *settings);

/* Renews the line of progress, if that is due and standard error is a terminal. There is
 * none while the recording goes into a pipe. */
void status_show_progress(Command *command, const Recording *recording);

/* Says why it stopped, what the file holds, and what to do with it. */
void status_summarize(Command *command, const Recording *recording, const RecordSettings *settings);
