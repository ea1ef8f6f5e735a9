/* The stacks of one request across its processes. What another process did for a function stands on
 * top of that function, and the time that the function only waited for it is taken out of its own.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/queries/consequences.h"
#include "report/timeline/stacks.h"

/* False if no call among the consequences has its return. */
bool report_request_stacks(const Analysis *analysis, Consequences *consequences, StackVisit *visit,
                           void *data);
