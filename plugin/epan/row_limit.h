/* How many rows a view may have. Wireshark searches all rows of a statistic, or of the expert
 * summary, for each one that is added. Without a limit, a large trace would take hours.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

#include <epan/prefs.h>

void row_limit_register(module_t *preferences);

/* UINT_MAX if the user has lifted the limit. */
unsigned row_limit(void);
