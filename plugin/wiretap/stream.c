/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wiretap/stream.h"

#include "framing/capture.h"

#include <string.h>

size_t stream_read(void *data, uint8_t *into, size_t least, size_t most)
{
    const Stream *stream = data;
    FILE_T file = compat_file(stream->wth);
    int64_t start = file_tell(file);
    /* file_read waits for all that it is asked for, which would hold up a live pipe. */
    size_t size = stream->sparing || compat_is_pipe(stream->wth) ? least : most;
    int got = file_read(into, (unsigned)size, file);
    /* Bytes before an error are delivered, and wiretap reports the error at the end. */
    return (size_t)(got >= 0 ? got : file_tell(file) - start);
}

uint8_t *stream_start_packet(const CompatPacket *packet, const TraceFrame *frame, int64_t ns)
{
    uint8_t header[TRACE_MOST_CAPTURE_HEADER];
    size_t size = trace_capture_header(header, frame);
    uint8_t *bytes =
        compat_start_packet(packet, size + frame->size, trace_capture_length(frame, size), ns);
    memcpy(bytes, header, size);
    return bytes + size;
}
