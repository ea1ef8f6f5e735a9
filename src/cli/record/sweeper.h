/* A process that removes a temporary folder if we end without having done so, as on SIGKILL.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* Returns the pipe whose closing wakes the sweeper, or -1 if none could be started. Recording works
 * without one. */
int sweeper_start(const char *folder);

/* Ends the sweeper, which then removes nothing. Takes -1 too. */
void sweeper_dismiss(int sweeper);
