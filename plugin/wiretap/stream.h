/* What both readers need: bytes from wiretap, and frames to it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"
#include "framing/frame.h"
#include "framing/window.h"

typedef struct {
    wtap *wth;
    bool sparing; /* reads no more than is needed, while the file may be another reader's */
} Stream;

TraceRead stream_read;

/* Returns the place for the frame's own bytes. */
uint8_t *stream_start_packet(const CompatPacket *packet, const TraceFrame *frame, int64_t ns);
