/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/first_event.h"

#include "etf/term.h"
#include "event/record.h"
#include "framing/evidence.h"

#define LOOK_AHEAD ((size_t)1 << 20)

/* Gives the next real record from `at` on, and moves `at` past it. */
static bool peek_frame(TraceFramer *framer, size_t *at, TraceFrame *frame)
{
    if (!trace_find_record(framer, at, LOOK_AHEAD))
        return false;
    size_t end = (size_t)MIN(trace_stated_end(framer, *at), framer->window.size);
    *frame = (TraceFrame){ .bytes = trace_window_bytes(&framer->window) + *at, .size = end - *at };
    *at = end;
    return true;
}

TraceTime trace_first_time(TraceFramer *framer)
{
    TraceTime time = { CLOCK_NONE, 0 };
    TraceFrame frame;
    for (size_t at = 0; time.clock == CLOCK_NONE && peek_frame(framer, &at, &frame);)
        time = trace_frame_time(&frame);
    return time;
}

EtfIdentifier trace_first_writer(TraceFramer *framer)
{
    TraceFrame frame;
    TraceEvent event;
    EtfToken who;
    for (size_t at = 0; peek_frame(framer, &at, &frame);) {
        trace_event_parse(
            &event, (EtfTerm){ frame.bytes + TRACE_HEADER_SIZE + 1, frame.bytes + frame.size });
        if (event.kind != EVENT_NAME && etf_peek(event.roles[ROLE_WHO], &who) &&
            etf_is_identifier(&who))
            return who.id;
    }
    return (EtfIdentifier){ 0 };
}
