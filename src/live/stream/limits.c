/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/limits.h"

#include "event/coverage/notice.h"

/* The last notices need less than this many bytes of the file. */
#define ROOM_FOR_NOTICES 16384

char *limits_name_option(const LiveJob *job, const char *notice, size_t option)
{
    return job->subject == SUBJECT_CAPTURE
               ? g_strdup(notice)
               : g_strdup_printf("%s (--%s)", notice, live_options[option].name);
}

static void meet(const LiveJob *job, NodeCounts *counts, TraceNoticeKind kind, size_t option,
                 const char *unit)
{
    g_autofree char *notice = g_strdup_printf("%s%" G_GUINT64_FORMAT " %s",
                                              trace_notice_words(kind), job->limits[option], unit);
    if (!counts->verdict)
        counts->verdict = limits_name_option(job, notice, option);
}

static bool admit_event(const LiveJob *job, NodeCounts *counts, const Entry *entry)
{
    int64_t second = entry->ns / NS_PER_SECOND;
    counts->events_in_second = second > counts->second ? 1 : counts->events_in_second + 1;
    counts->second = MAX(counts->second, second);
    if (job->limits[LIVE_MAX_RATE] && counts->events_in_second > job->limits[LIVE_MAX_RATE]) {
        meet(job, counts, NOTICE_RATE, LIVE_MAX_RATE, "events a second");
        return false;
    }
    if (++counts->events == job->limits[LIVE_MAX_EVENTS])
        meet(job, counts, NOTICE_LIMIT, LIVE_MAX_EVENTS, "events");
    return true;
}

bool limits_admit(const LiveJob *job, NodeCounts *counts, uint64_t *size, const Entry *entry)
{
    /* The node goes on until it has heard from us. What it has looked at is still worth having. */
    bool is_of_tracer = entry->is_traced || entry->kind == EVENT_DROP ||
                        entry->kind == EVENT_PAUSED || entry->kind == EVENT_RESUMED ||
                        entry->kind == EVENT_STOPPED;
    if (counts->verdict && is_of_tracer)
        return false;
    uint64_t most_size = job->limits[LIVE_MAX_SIZE] * LIVE_MEGABYTE;
    if (most_size && *size + entry->size + ROOM_FOR_NOTICES > most_size) {
        meet(job, counts, NOTICE_FULL, LIVE_MAX_SIZE, "MB");
        return false;
    }
    if (trace_counts_as(entry->kind) == COUNTS_AS_EVENT && !admit_event(job, counts, entry))
        return false;
    *size += entry->size;
    return true;
}

bool limits_met_default(const LiveJob *job, const NodeCounts *counts)
{
    return job->subject == SUBJECT_CAPTURE && counts->events == job->limits[LIVE_MAX_EVENTS] &&
           g_str_equal(job->values[LIVE_MAX_EVENTS], live_options[LIVE_MAX_EVENTS].fallback);
}
