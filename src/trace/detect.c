/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "trace/detect.h"

#include "trace/evidence.h"
#include "trace/record.h"

#include <string.h>

#define LEADING_DROPS 4
#define CONVINCING_EVENTS 3
#define FIRST_TIME_LOOK_AHEAD ((size_t)1 << 20)

/* The file ends inside the first atom of its first record. */
static bool is_cut_signature(TraceFramer *framer, size_t at)
{
    const size_t longest = 24;
    size_t size = trace_window_fill(&framer->window, at + longest);
    const uint8_t *record = trace_window_bytes(&framer->window) + at;
    return size < at + longest && size > at + TRACE_HEADER_SIZE + 1 && record[0] == TRACE_OP_TERM &&
           record[TRACE_HEADER_SIZE] == ETF_VERSION &&
           record[TRACE_HEADER_SIZE + 1] == TAG_SMALL_TUPLE_EXT;
}

bool trace_starts_with_record(TraceFramer *framer)
{
    size_t at = 0;
    for (int drops = 0; drops < LEADING_DROPS && trace_drop_at(framer, at); drops++)
        at += TRACE_HEADER_SIZE;
    if (at > 0 && trace_window_fill(&framer->window, at + 1) == at)
        return true;
    return trace_event_at(framer, at) || trace_record_at(framer, at) ||
           is_cut_signature(framer, at);
}

/* These can hold a whole trace unchanged, yet are not one. */
static bool is_archive(TraceFramer *framer)
{
    static const struct {
        size_t offset;
        const char *magic;
    } archives[] = {
        { 257, "ustar" }, { 0, "PK\3\4" },        { 0, "!<arch>" },  { 0, "07070" },
        { 0, "\177ELF" }, { 0, "SQLite format" }, { 0, "\1\2\3\4" }, /* disk_log and ets:tab2file */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(archives); i++) {
        size_t size = strlen(archives[i].magic), end = archives[i].offset + size;
        if (trace_window_fill(&framer->window, end) >= end &&
            memcmp(trace_window_bytes(&framer->window) + archives[i].offset, archives[i].magic,
                   size) == 0)
            return true;
    }
    return false;
}

static bool events_run_from(TraceFramer *framer, size_t at)
{
    for (int events = 0; events < CONVINCING_EVENTS;) {
        if (trace_event_at(framer, at))
            events++;
        else if (!trace_drop_at(framer, at))
            return events > 0 && trace_boundary_at(framer, at);
        uint64_t end = trace_stated_end(framer, at);
        if (end > 2 * TRACE_LOOK_AHEAD)
            break;
        at = MIN((size_t)end, trace_window_fill(&framer->window, (size_t)end));
    }
    return true;
}

bool trace_has_late_start(TraceFramer *framer)
{
    if (is_archive(framer))
        return false;
    for (size_t at = 0; trace_find_record(framer, &at, TRACE_LOOK_AHEAD); at++) {
        if (trace_event_at(framer, at) && events_run_from(framer, at))
            return true;
    }
    return false;
}

TraceTime trace_first_time(TraceFramer *framer)
{
    TraceTime time = { CLOCK_NONE };
    for (size_t at = 0;
         time.clock == CLOCK_NONE && trace_find_record(framer, &at, FIRST_TIME_LOOK_AHEAD);) {
        size_t end = (size_t)MIN(trace_stated_end(framer, at), framer->window.size);
        time = trace_record_time(trace_window_bytes(&framer->window) + at, end - at);
        at = end;
    }
    return time;
}
