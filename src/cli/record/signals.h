/* Turns SIGINT, SIGTERM and SIGHUP into a request to stop, which interrupts any call that waits.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>

/* It also makes a closed pipe and a file at its size limit into errors of `write`. Nothing is set
 * to be ignored, since a command that we start would inherit that. */
void signals_catch(void);

/* Whether we were asked to stop, and whether we were asked again and so should wait for nothing. */
bool signals_ask_to_stop(void);
bool signals_insist(void);

/* The signal that another process has sent us since the last call, or 0. One from the terminal does
 * not count, since our children get that too. */
int signals_take_sent(void);
