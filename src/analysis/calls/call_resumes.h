/* Chooses the calls that each return_to ends, and finds out where no other choice is possible.
 *
 * A return_to names only the function that goes on. It ends at least one call, and more after
 * tail calls or an exception. Later events narrow this down, since each later return_to needs a
 * call to end and a call to go on in.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/calls/call_rows.h"

/* For each process whose calls end only by return_to, sets the calls' `end`, `returned`,
 * `end_is_guess` and `surely_open_until`, and the steps' `leaves_doubt`. The stacks must then be
 * rebuilt. */
void call_resumes_settle(CallRows *rows);
