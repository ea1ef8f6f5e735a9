/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wiretap/source_reader.h"

#include "event/record.h"
#include "framing/detect.h"
#include "input/capture_file.h"
#include "input/codecs.h"
#include "input/losses.h"
#include "input/merge.h"
#include "input/run.h"
#include "input/ttb_info.h"
#include "platform/platform.h"
#include "probes/probe_log.h"
#include "wiretap/stream.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <wsutil/report_message.h>

/* A TraceSource cannot seek, so for random access each frame is copied to a temporary file, the
 * spool. There this header stands before the frame's bytes, and its pointers mean nothing. The
 * offsets that wiretap is given are offsets in the spool. */
typedef struct {
    TraceFrame frame;
    int64_t ns;
} Spooled;

typedef struct {
    CompatReader base;
    Stream stream;
    TraceFramer framer; /* on the opened file: to recognise it, and to read a probe log */
    TraceRun *run;      /* NULL for a probe log */
    bool stands_in;     /* the run is one trace, in a compression that wiretap knows too */
    TraceSource *source;
    int64_t ns; /* the last timestamp read, which a frame without one inherits */
    int64_t spool_size;
    FILE *spool;    /* NULL if Wireshark needs no random access */
    bool is_at_end; /* of the spool, where the next frame goes */
} Reader;

static bool fail_with_errno(int *err)
{
    *err = errno ? errno : WTAP_ERR_SHORT_READ;
    return false;
}

static void report_notes(const TraceRun *run)
{
    for (guint i = 0; i < run->notes->len; i++)
        report_warning("erltrace: %s", (const char *)run->notes->pdata[i]);
    g_ptr_array_set_size(run->notes, 0);
}

static bool append(Reader *reader, const Spooled *spooled)
{
    if (!reader->is_at_end && fseeko(reader->spool, reader->spool_size, SEEK_SET) != 0)
        return false;
    reader->is_at_end = true;
    return fwrite(spooled, sizeof *spooled, 1, reader->spool) == 1 &&
           fwrite(spooled->frame.bytes, 1, spooled->frame.size, reader->spool) ==
               spooled->frame.size;
}

/* Sets wiretap's error if there is one. A fault in a compression that wiretap knows is an error, as
 * it is for any capture, and other faults are warnings. */
static void finish(Reader *reader, GError *error, const CompatPacket *packet)
{
    const TraceFile *file = reader->stands_in ? reader->run->files->pdata[0] : NULL;
    if (!error && file && file->unpack_fault) {
        error = g_error_new_literal(TRACE_ERROR, 0, file->unpack_fault);
    } else if (reader->run) {
        trace_run_note_reading(reader->run);
        report_notes(reader->run);
    }
    if (error)
        stream_fail(error,
                    error->domain == TRACE_INFLATION_ERROR ? WTAP_ERR_UNSUPPORTED
                                                           : WTAP_ERR_BAD_FILE,
                    packet->err, packet->err_info);
    else
        stream_check(&reader->stream, packet->err, packet->err_info);
}

static bool read_next(CompatReader *base, const CompatPacket *packet, int64_t *offset)
{
    Reader *reader = (Reader *)base;
    GError *error = NULL;
    Spooled spooled = { 0 };
    const TraceFrame *frame = &spooled.frame;
    if (!reader->source->next(reader->source, &spooled.frame, &error)) {
        finish(reader, error, packet);
        return false;
    }
    TraceTime stamp = trace_frame_time(frame);
    spooled.ns = reader->ns = stamp.clock != CLOCK_NONE ? stamp.ns : reader->ns;
    memcpy(stream_start_packet(packet, frame, reader->ns), frame->bytes, frame->size);
    *offset = reader->spool_size;
    bool is_kept = !reader->spool || append(reader, &spooled) || fail_with_errno(packet->err);
    reader->spool_size += (int64_t)(sizeof spooled + frame->size);
    return is_kept;
}

static bool read_at(CompatReader *base, const CompatPacket *packet, int64_t offset)
{
    Reader *reader = (Reader *)base;
    Spooled spooled;
    errno = 0;
    reader->is_at_end = false;
    if (fseeko(reader->spool, offset, SEEK_SET) != 0 ||
        fread(&spooled, sizeof spooled, 1, reader->spool) != 1)
        return fail_with_errno(packet->err);
    uint8_t *bytes = stream_start_packet(packet, &spooled.frame, spooled.ns);
    return fread(bytes, 1, spooled.frame.size, reader->spool) == spooled.frame.size ||
           fail_with_errno(packet->err);
}

static void close_reader(CompatReader *base)
{
    Reader *reader = (Reader *)base;
    g_clear_pointer(&reader->source, trace_source_free);
    g_clear_pointer(&reader->run, trace_run_free);
    g_clear_pointer(&reader->spool, fclose);
    trace_framer_clear(&reader->framer);
}

static bool open_spool(Reader *reader, int *err, char **err_info)
{
    GError *error = NULL;
    reader->spool = platform_open_nameless_stream(&error);
    return reader->spool || stream_fail(error, WTAP_ERR_BAD_FILE, err, err_info);
}

static bool open_run(Reader *reader, const char *path, int *err, char **err_info)
{
    GError *error = NULL;
    reader->run = trace_run_open((const char *const[]){ path, NULL }, &error);
    if (!reader->run)
        return stream_fail(error, WTAP_ERR_UNSUPPORTED, err, err_info);
    report_notes(reader->run);
    GPtrArray *sources = trace_run_sources(reader->run);
    trace_attribute_losses(sources);
    if (!trace_clocks_agree(sources, false, &error))
        report_warning("erltrace: %s. The logs are shown one after another", error->message);
    reader->source = trace_merge(sources, !error);
    g_clear_error(&error);
    return true;
}

static size_t read_stdio(void *file, uint8_t *into, size_t least, size_t most G_GNUC_UNUSED)
{
    return fread(into, 1, least, file);
}

/* Whether the file is a trace that wiretap has begun to unpack. It drops good records at a bad
 * checksum, tells of no cut in zstd or lz4, and refuses zstd's large windows, so we do it in its
 * stead. If it has got no byte at all, the file is of no use to another reader. */
static bool is_compressed_trace(Reader *reader, const char *path)
{
    TraceWindow raw = { .read = read_stdio, .stream = g_fopen(path, "rb") };
    bool is_compressed = raw.stream && codec_at(&raw);
    g_clear_pointer(&raw.stream, fclose);
    trace_window_clear(&raw);
    return is_compressed &&
           (reader->framer.window.size == 0 || trace_starts_with_record(&reader->framer));
}

/* inviso's information file is framed like a trace, and its name helps to tell it from one. */
static bool is_information_file(Reader *reader, const char *path)
{
    EtfAtom node;
    return trace_starts_ttb_info(&reader->framer.window, &node) ||
           trace_is_inviso_info(path, &reader->framer);
}

/* A run is opened by its path, so it cannot come from a pipe or from standard input. */
static wtap_open_return_val open_if_run(Reader *reader, wtap *wth, int *err, char **err_info)
{
    int layout_err;
    g_autofree char *cause = NULL;
    if (compat_is_pipe(wth) || !compat_check_layout(wth, &layout_err, &cause))
        return WTAP_OPEN_NOT_MINE;
    const char *path = compat_path(wth);
    TraceWindow *window = &reader->framer.window;
    if (g_str_equal(path, "-") || trace_starts_capture(window))
        return WTAP_OPEN_NOT_MINE;
    bool is_run = is_information_file(reader, path) || unpacker_knows(window);
    if (!is_run && !is_compressed_trace(reader, path))
        return WTAP_OPEN_NOT_MINE;
    if (!open_run(reader, path, err, err_info))
        return WTAP_OPEN_ERROR;
    reader->stands_in = !is_run && !((TraceFile *)reader->run->files->pdata[0])->spooled.spool;
    /* Wiretap would report its own failure to unpack the file, after the last frame. */
    wtap_cleareof(wth);
    return WTAP_OPEN_MINE;
}

static wtap_open_return_val open_if_probe_log(Reader *reader, wtap *wth, int *err, char **err_info)
{
    TraceTime first;
    if (!trace_starts_probe_log(&reader->framer.window, &first))
        return WTAP_OPEN_NOT_MINE;
    reader->source = trace_probe_source(&reader->framer.window);
    return compat_check_layout(wth, err, err_info) ? WTAP_OPEN_MINE : WTAP_OPEN_ERROR;
}

wtap_open_return_val source_reader_open(wtap *wth, int file_type, int source_type, int *err,
                                        char **err_info)
{
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){ .base = { read_next, read_at, close_reader },
                        .stream = { wth, .sparing = true } };
    trace_framer_init(&reader->framer, stream_read, &reader->stream);
    wtap_open_return_val result = open_if_run(reader, wth, err, err_info);
    if (result == WTAP_OPEN_NOT_MINE)
        result = open_if_probe_log(reader, wth, err, err_info);
    if (result == WTAP_OPEN_MINE && compat_random_file(wth) && !open_spool(reader, err, err_info))
        result = WTAP_OPEN_ERROR;
    if (result != WTAP_OPEN_MINE) {
        close_reader(&reader->base);
        g_free(reader);
        return result;
    }
    reader->stream.sparing = false;
    reader->ns = reader->source->first_time.ns;
    compat_attach_reader(wth, reader->stands_in ? file_type : source_type, &reader->base);
    return WTAP_OPEN_MINE;
}
