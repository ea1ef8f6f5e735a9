/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "framing/detect.h"

#include "etf/term.h"
#include "framing/record_tests.h"

#include <string.h>

/* How many drop records may stand before the first term record. */
#define LEADING_DROPS 4
/* How many events must follow a damaged start, unless the file ends first. */
#define CONVINCING_EVENTS 3
/* In bytes. A longer run of records cannot lie inside one packet of a network capture. */
#define LONGEST_PACKET ((size_t)256 << 10)
/* Fewer bytes than this before the first record cannot be the header of another format. */
#define SHORTEST_CAPTURE_HEADER 16
/* How many bytes back is_end_of_record looks for the start of a token. */
#define LONGEST_USUAL_TOKEN 300

/* Whether the file starts like an event, but ends too early to show the atom that would prove
 * it. */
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

/* Whether the file is of a format that can hold a whole trace unchanged, such as tar or zip. */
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
        if (trace_window_has(&framer->window, archives[i].offset, archives[i].magic))
            return true;
    }
    return false;
}

/* Whether headers lead from one record to the next, starting at `at`, until `least_events` events
 * and `least_bytes` bytes have been passed. Reaching the end of the file, or a record that ends too
 * far ahead to buffer, also counts as success. */
static bool events_run_from(TraceFramer *framer, size_t at, size_t least_events, size_t least_bytes)
{
    for (size_t events = 0, goal = at + least_bytes; events < least_events || at < goal;) {
        if (!trace_boundary_at(framer, at))
            return false;
        if (framer->window.size <= at + TRACE_HEADER_SIZE ||
            trace_stated_end(framer, at) > 2 * TRACE_LOOK_AHEAD)
            break;
        events += trace_event_at(framer, at);
        size_t end = (size_t)trace_stated_end(framer, at);
        at = MIN(end, trace_window_fill(&framer->window, end));
    }
    return true;
}

/* Whether the bytes before the first record could be what is left of an earlier one. They are if
 * they are very few, are all zero, or end in a leaf token or a drop record. */
static bool is_end_of_record(const uint8_t *bytes, size_t size)
{
    EtfToken token;
    if (size < SHORTEST_CAPTURE_HEADER ||
        (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0))
        return true;
    for (size_t back = 1; back <= MIN(size, LONGEST_USUAL_TOKEN); back++) {
        if (etf_peek((EtfTerm){ bytes + size - back, bytes + size }, &token) &&
            token.end == bytes + size && token.children == 0)
            return true;
    }
    return bytes[size - TRACE_HEADER_SIZE] == TRACE_OP_DROP &&
           bytes[size - TRACE_HEADER_SIZE + 1] == 0;
}

bool trace_starts_inside_record(TraceFramer *framer, size_t reach)
{
    size_t at = 0;
    return trace_find_record(framer, &at, reach) && trace_event_at(framer, at) &&
           !is_archive(framer) && is_end_of_record(trace_window_bytes(&framer->window), at) &&
           events_run_from(framer, at, 1, LONGEST_PACKET);
}

bool trace_has_late_start(TraceFramer *framer)
{
    if (is_archive(framer))
        return false;
    for (size_t at = 0; trace_find_record(framer, &at, TRACE_LOOK_AHEAD); at++) {
        if (trace_event_at(framer, at) && events_run_from(framer, at, CONVINCING_EVENTS, 0))
            return true;
    }
    return false;
}
