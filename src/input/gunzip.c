/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/gunzip.h"

#include <glib.h>

#define ZLIB_CONST
#include <zlib.h>

/* Added to the window size, this makes zlib expect gzip's header and trailer. */
#define WITH_GZIP_WRAPPER 16

/* A member's trailer is its checksum, and then its size in this many bytes. */
#define SIZE_FIELD 4

struct Gunzip {
    TraceWindow *packed;
    z_stream stream;
    UnpackFault fault;
    bool ended;
};

static bool starts_member(TraceWindow *packed)
{
    return trace_window_has(packed, 0, "\x1F\x8B");
}

Gunzip *gunzip_new(TraceWindow *packed)
{
    if (!starts_member(packed))
        return NULL;
    Gunzip *gunzip = g_new(Gunzip, 1);
    *gunzip = (Gunzip){ .packed = packed };
    if (inflateInit2(&gunzip->stream, MAX_WBITS + WITH_GZIP_WRAPPER) != Z_OK)
        g_error("zlib cannot start: %s", gunzip->stream.msg);
    return gunzip;
}

void gunzip_free(Gunzip *gunzip)
{
    inflateEnd(&gunzip->stream);
    g_free(gunzip);
}

static void stop(Gunzip *gunzip, const char *cause)
{
    gunzip->fault = (UnpackFault){ cause, .ends_early = true };
    gunzip->ended = true;
}

/* Joined gzip files are one stream. Tapes and some tools pad the last with zeros. */
static void begin_next_member(Gunzip *gunzip)
{
    TraceWindow *packed = gunzip->packed;
    if (starts_member(packed))
        inflateReset(&gunzip->stream);
    else if (packed->size > 0 && *trace_window_bytes(packed) != 0)
        stop(gunzip, "other bytes follow the gzip data");
    else
        gunzip->ended = true;
}

/* zlib has one status for all bad data, and only its message tells a bad trailer from the rest. */
static void handle_error(Gunzip *gunzip)
{
    bool bad_checksum = g_strcmp0(gunzip->stream.msg, "incorrect data check") == 0;
    if (!bad_checksum && g_strcmp0(gunzip->stream.msg, "incorrect length check") != 0) {
        stop(gunzip, "the gzip data is corrupt");
        return;
    }
    gunzip->fault.cause = "the gzip checksum is wrong, so some bytes may have changed";
    if (bad_checksum)
        trace_window_consume(gunzip->packed,
                             MIN(trace_window_fill(gunzip->packed, SIZE_FIELD), SIZE_FIELD));
    begin_next_member(gunzip);
}

size_t gunzip_read(void *data, uint8_t *into, size_t least, size_t most)
{
    Gunzip *gunzip = data;
    z_stream *stream = &gunzip->stream;
    stream->next_out = into;
    stream->avail_out = (uInt)most;
    while (!gunzip->ended && most - stream->avail_out < least) {
        size_t available = trace_window_fill(gunzip->packed, 1);
        stream->next_in = trace_window_bytes(gunzip->packed);
        stream->avail_in = (uInt)available;
        int status = inflate(stream, Z_NO_FLUSH);
        trace_window_consume(gunzip->packed, available - stream->avail_in);
        if (status == Z_STREAM_END)
            begin_next_member(gunzip);
        else if (status == Z_BUF_ERROR)
            stop(gunzip, "the gzip data is cut short");
        else if (status != Z_OK)
            handle_error(gunzip);
    }
    return most - stream->avail_out;
}

UnpackFault gunzip_fault(const Gunzip *gunzip)
{
    return gunzip->fault;
}
