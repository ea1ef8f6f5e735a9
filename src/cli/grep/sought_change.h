/* The path that --changed gives, and the frames that erltrace.changed would have it on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"
#include "cli/command.h"

typedef struct SoughtChange SoughtChange;

/* It borrows both arguments, and g_free frees it. `records` may be NULL. */
SoughtChange *sought_change_new(const char *path, const EtfRecords *records);

/* Call it before the first question. Messages match only if the analysis is `complete`. */
void sought_change_begin(SoughtChange *sought, const Analysis *analysis, bool complete);

bool sought_change_is_in(const SoughtChange *sought, FrameNumber frame);

/* Says so if the trace has no states, or has some that are cut where the path leads. */
void sought_change_warn(Command *command, const SoughtChange *sought);
