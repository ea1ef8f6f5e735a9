/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wiretap/stream.h"

#include "framing/capture.h"

#include <string.h>

size_t stream_read(void *data, uint8_t *into, size_t least, size_t most)
{
    Stream *stream = data;
    FILE_T file = compat_file(stream->wth);
    int64_t start = file_tell(file);
    /* file_read waits for all that it is asked for, which would hold up a live pipe. */
    size_t size = stream->sparing || compat_is_pipe(stream->wth) ? least : most;
    int got = file_read(into, (unsigned)size, file);
    /* Bytes before an error are delivered, and wiretap reports the error at the end. */
    size = (size_t)(got >= 0 ? got : file_tell(file) - start);
    stream->inflation.packed = (uint64_t)wtap_read_so_far(stream->wth);
    bool is_unpacked = (uint64_t)start + size > stream->inflation.packed;
    return trace_inflation_add(&stream->inflation, is_unpacked ? size : 0) ? size : 0;
}

bool stream_check(const Stream *stream, int *err, char **err_info)
{
    GError *error = NULL;
    return trace_inflation_check(&stream->inflation, compat_path(stream->wth), &error) ||
           stream_fail(error, WTAP_ERR_UNSUPPORTED, err, err_info);
}

bool stream_fail(GError *error, int code, int *err, char **err_info)
{
    *err = code;
    *err_info = g_strconcat("erltrace: ", error->message, NULL);
    g_error_free(error);
    return false;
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
