/* Says in words how the clocks of two nodes stand.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/clocks.h"
#include "syntax/text.h"

#define OFFSET_TEXT_SIZE 700

/* Such as "b@host is 450 ms ahead of a@host, give or take 98 µs". */
void report_add_offset(Text *text, const ClockOffset *offset);
