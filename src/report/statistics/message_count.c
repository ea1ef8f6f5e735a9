/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/statistics/message_count.h"

static MessageCount count_send(const ReportFrame *frame, const TraceObservation *seen)
{
    const Findings *found = &frame->found;
    FrameNumber receive = found->message.received_in;
    bool receive_was_counted = receive && !frame->complete;
    bool as_sent =
        !seen->twin.known && !(receive_was_counted && found->message.receive_named_sender);
    return (MessageCount){
        .as_message = seen->content.parts && !receive_was_counted,
        .as_sent = as_sent,
        .as_received = as_sent && !receive_was_counted,
        .in_stream = as_sent,
        .repeats_content = receive_was_counted,
        .completes_pair = receive && receive < frame->number,
    };
}

static MessageCount count_receive(const ReportFrame *frame, const TraceObservation *seen)
{
    const Findings *found = &frame->found;
    FrameNumber send = found->message.sent_in;
    bool stands_for_message = !send && !found->message.is_timeout;
    bool names_sender = found->from.process || seen->other.start;
    /* In a single pass, a send to an unknown name was in no stream when it was seen. */
    bool send_missed_stream = send && !frame->complete && found->message.paired_by_content;
    return (MessageCount){
        .as_message = stands_for_message && seen->content.parts,
        .as_sent = stands_for_message && names_sender,
        .as_received = stands_for_message,
        .in_stream = (stands_for_message && names_sender) || send_missed_stream,
        .repeats_content = send != NO_FRAME,
        .completes_pair = send && send < frame->number,
    };
}

MessageCount report_message_count(const ReportFrame *frame)
{
    TraceObservation seen;
    trace_observe(&seen, &frame->record.event, &frame->message);
    if (seen.action == ACTION_SEND)
        return count_send(frame, &seen);
    if (seen.action == ACTION_TAKE)
        return (MessageCount){ .repeats_content = frame->found.take.received_in != NO_FRAME };
    return seen.action == ACTION_RECEIVE ? count_receive(frame, &seen) : (MessageCount){ 0 };
}
