/* What both readers share: getting bytes from wiretap's file, and handing frames back as packets.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"
#include "framing/frame.h"
#include "framing/window.h"

typedef struct {
    wtap *wth;
    /* Read no more than is needed. This is set while the file may still turn out to be another
     * reader's. */
    bool sparing;
} Stream;

/* The read function for a framer whose stream is a Stream. */
TraceRead stream_read;

/* Sets up the packet for a frame and writes its headers. Returns where the caller must put the
 * frame's own `size` bytes. */
uint8_t *stream_start_packet(const CompatPacket *packet, const TraceFrame *frame, int64_t ns);
