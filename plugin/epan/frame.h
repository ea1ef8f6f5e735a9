/* One frame, as the parts of the erltrace dissector share it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/findings.h"
#include "epan/field.h"
#include "event/probe.h"

typedef struct {
    packet_info *pinfo;
    tvbuff_t *tvb;
    TermBytes source;
    TraceRecord record;
    TraceMessage message;     /* of a send or receive */
    const Analysis *analysis; /* NULL if it is turned off */
    Findings findings;
    bool complete; /* the whole file is known. Taps cannot ask Wireshark, which has marked the frame
                      visited by then */
} EventFrame;

/* The number of the pair of processes that this message passes between, or -1. */
static inline int64_t frame_stream(const EventFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    bool is_message = (event->roles[ROLE_MESSAGE].start || trace_is_send_probe(event)) &&
                      frame->findings.who.process;
    return is_message ? analysis_stream(frame->analysis, &frame->findings) : -1;
}
