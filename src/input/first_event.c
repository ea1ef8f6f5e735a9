/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/first_event.h"

#include "etf/term.h"
#include "event/record.h"
#include "framing/record_tests.h"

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
    EtfIdentifier writer = { 0 };
    TraceFrame frame;
    for (size_t at = 0; !writer.node.bytes && peek_frame(framer, &at, &frame);)
        writer = trace_frame_writer(&frame);
    return writer;
}

EtfIdentifier trace_frame_writer(const TraceFrame *frame)
{
    if (frame->kind != FRAME_WHOLE || frame->size <= TRACE_HEADER_SIZE)
        return (EtfIdentifier){ 0 };
    EtfTerm term = { frame->bytes + TRACE_HEADER_SIZE + 1, frame->bytes + frame->size };
    EtfReader reader = etf_reader(term);
    EtfToken token;
    /* Nearly every record is {trace_ts, Who, ...}, and need not be walked to its end. */
    if (trace_is_stamped(term) && etf_next(&reader, &token) && etf_next(&reader, &token) &&
        etf_next(&reader, &token) && etf_is_identifier(&token))
        return token.id;
    TraceEvent event;
    trace_event_parse(&event, term);
    bool has_writer = !trace_is_listing(event.kind) &&
                      etf_peek(event.elements[ELEMENT_WHO], &token) && etf_is_identifier(&token);
    return has_writer ? token.id : (EtfIdentifier){ 0 };
}
