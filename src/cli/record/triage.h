/* Says how much is wrong in a file that we have just recorded, as erltrace check would find it, and
 * which language it is in.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/record/file.h"

typedef enum {
    GRAVITY_NONE,
    GRAVITY_ON_REQUEST, /* it has a problem that only --fail-on makes a failure */
    GRAVITY_FAILURE,
} Gravity;

typedef struct {
    Gravity gravity; /* that of the worst problem, other than being incomplete */
    bool is_whole;
} Triage;

/* The file must have been flushed. One that cannot be read back counts as incomplete. */
Triage triage_file(const RecordFile *file);

/* Whether its start would be shown in Elixir's syntax. */
bool triage_is_of_elixir(const RecordFile *file);
