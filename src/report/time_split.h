/* Where the time of a request went, in words.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "syntax/text.h"

typedef enum {
    TIME_QUEUED,
    TIME_RUNNING,
    TIME_WAITING,
    TIME_OTHER,
    TIME_PART_COUNT,
} TimePart;

int64_t time_split_part(const TimeSplit *split, TimePart part);

/* "queued", "running", "waiting" or "other". */
const char *time_part_name(TimePart part);

/* Of the requests that the server made for this one, the slowest. NO_FRAME if there is none. */
FrameNumber report_slowest_made(const Analysis *analysis, bool complete, FrameNumber request);

/* Such as "300 ms of it queued behind #3". Adds nothing if the trace tells no part. */
void report_add_largest_part(Text *text, const ReportFrame *frame);
