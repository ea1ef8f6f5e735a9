/* Wireshark decodes a reply where its last piece is, so that frame stands for the others.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/work/work_state.h"

/* A reply that takes longer is a stream, and each of its pieces is news. */
#define LONGEST_REPLY_NS 100000000

ROW_ACCESSORS(WorkTracker, pieces, EventId, Piece, piece_of, edit_piece);

static void finish(WorkTracker *tracker, OpenReply reply, EventId last)
{
    if (event_log_time_between(tracker->basics->log, reply.first, last) > LONGEST_REPLY_NS)
        return;
    edit_piece(tracker, reply.first)->last = last;
    requests_join_work(tracker->requests, reply.request, last);
    Work *work = requests_edit_work(tracker->requests, reply.request);
    if (work->failure == reply.first)
        work->failure_end = last;
}

void work_pieces_take(WorkTracker *tracker, OpenReply *open, EventId event, Portion portion)
{
    bool begins = !portion.starts_within && portion.starts == 1 && portion.ends_within;
    if (begins && portion.request)
        *open = (OpenReply){ event, portion.request };
    else if (!portion.starts_within || portion.starts > 0)
        *open = (OpenReply){ 0 };
    if (!open->first)
        return;
    edit_piece(tracker, event)->first = open->first;
    if (!portion.ends_within) {
        finish(tracker, *open, event);
        *open = (OpenReply){ 0 };
    }
}

PieceFindings work_find_piece(const WorkTracker *tracker, EventId event)
{
    EventId first = piece_of(tracker, event)->first, last = piece_of(tracker, first)->last;
    if (!last)
        return (PieceFindings){ 0 };
    const EventLog *log = tracker->basics->log;
    return event == last ? (PieceFindings){ .began_in = event_log_frame(log, first) }
                         : (PieceFindings){ .whole_in = event_log_frame(log, last) };
}
