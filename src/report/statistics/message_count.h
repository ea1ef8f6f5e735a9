/* A message that was seen at both ends has two frames, and must count once. This says which
 * frame stands for it.
 *
 * With the whole file known, that is its send. In a single pass it is whichever comes first, since
 * that one has been counted by the time the other turns up. But a frame can count only for what it
 * shows: a receive alone does not name its sender, nor a send to a name its recipient.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"

/* What one frame is to be counted for. All false if it does not show a message. */
typedef struct {
    /* The message itself, if the frame is the one that has its content. */
    bool as_message;

    /* A message from its sender. This is what a diagram draws and a conversation counts. */
    bool as_sent;

    /* A message to its recipient, also if nobody was seen to send it. */
    bool as_received;

    /* A message between its two processes. */
    bool in_stream;

    /* The other frame of its message has the same content, and has been counted for that. */
    bool repeats_content;

    /* The frame is the second of its message's two in the file, so now both are known. */
    bool completes_pair;
} MessageCount;

MessageCount report_message_count(const ReportFrame *frame);
