/* What both readers share: getting bytes from wiretap's file, and handing frames back as packets.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"
#include "framing/inflation.h"
#include "framing/window.h"

typedef struct {
    wtap *wth;
    /* Read no more than is needed. This is set while the file may still turn out to be another
     * reader's. */
    bool sparing;
    TraceInflation inflation; /* for what wiretap unpacks itself */
} Stream;

/* The read function for a framer whose stream is a Stream. The bytes end where they exceed the
 * limit on inflation. */
TraceRead stream_read;

/* Returns false, and sets wiretap's error, if the stream has exceeded that limit. */
bool stream_check(const Stream *stream, int *err, char **err_info);

/* Takes over the error and makes it wiretap's, with that code. Returns false. */
bool stream_fail(GError *error, int code, int *err, char **err_info);

/* Sets up the packet for a frame and writes its headers. Returns where the caller must put the
 * frame's own `size` bytes. */
uint8_t *stream_start_packet(const CompatPacket *packet, const TraceFrame *frame, int64_t ns);
