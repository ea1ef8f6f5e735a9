/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/time_split.h"

int64_t time_split_part(const TimeSplit *split, TimePart part)
{
    const int64_t parts[TIME_PART_COUNT] = { split->queued, split->running, split->waiting,
                                             split->other };
    return parts[part];
}

const char *time_part_name(TimePart part)
{
    static const char *const names[TIME_PART_COUNT] = { "queued", "running", "waiting", "other" };
    return names[part];
}

FrameNumber report_slowest_made(const Analysis *analysis, bool complete, FrameNumber request)
{
    const CauseTracker *causes = analysis_causes(analysis, complete);
    FrameNumber slowest = NO_FRAME;
    int64_t longest = NO_DURATION;
    for (FrameNumber made = causes_first_made(causes, request); made;
         made = causes_next_made(causes, made)) {
        Findings found;
        analysis_find(analysis, made, complete, &found);
        /* One that got no reply was waited for until the caller gave up. */
        int64_t time = found.request.reply_in ? found.request.reply_time : INT64_MAX;
        if (!slowest || time > longest) {
            slowest = made;
            longest = time;
        }
    }
    return slowest;
}

static void add_link(Text *text, const char *words, FrameNumber frame)
{
    if (!frame)
        return;
    text_add(text, words);
    text_add_uint(text, frame);
}

void report_add_largest_part(Text *text, const ReportFrame *frame)
{
    TimeSplit split = causes_split_time(report_frame_causes(frame), frame->number,
                                        frame->found.request.reply_time);
    if (split.queued == NO_DURATION && !split.released_by)
        return;
    TimePart largest = TIME_QUEUED;
    for (TimePart part = 0; part < TIME_PART_COUNT; part++) {
        if (time_split_part(&split, part) > time_split_part(&split, largest))
            largest = part;
    }
    text_add_duration(text, time_split_part(&split, largest));
    text_add(text, " of it ");
    if (largest != TIME_OTHER)
        text_add(text, time_part_name(largest));
    else
        text_add(text, split.released_by ? "put off" : "asleep, blocked or unseen");

    if (largest == TIME_QUEUED)
        add_link(text, " behind #", split.behind);
    else if (largest == TIME_WAITING)
        add_link(text, " for #",
                 report_slowest_made(frame->analysis, frame->complete, frame->number));
    else if (largest == TIME_OTHER)
        add_link(text, " until #", split.released_by);
    if (split.guesses)
        text_add(text, " (guess)");
}
