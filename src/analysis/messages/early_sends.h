/* Runs of equal sends to one process, of which the first was sent before that process was traced.
 * Its receive may be missing, so the message tracker trusts the order in such a run less.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/ids.h"
#include "analysis/storage/rows.h"

#include <stdbool.h>

/* A zeroed EarlySends is empty. */
typedef struct {
    Rows members; /* by EventId */
} EarlySends;

void early_sends_clear(EarlySends *early);

void early_sends_begin(EarlySends *early, EventId send);

/* `send` waits directly behind `before`, and joins its run if it is in one. */
void early_sends_continue(EarlySends *early, EventId before, EventId send);

bool early_sends_has(const EarlySends *early, EventId send);

/* NO_EVENT if the send is in no run. */
EventId early_sends_last_in_run(const EarlySends *early, EventId send);
