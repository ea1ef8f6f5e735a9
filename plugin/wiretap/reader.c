/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wiretap/reader.h"

#include "event/record.h"
#include "framing/detect.h"
#include "input/first_event.h"
#include "wiretap/stream.h"

#include <stdio.h>
#include <string.h>

/* A random read must give the same frame as the first pass did, but sees only that frame's bytes.
 * The first pass therefore leaves a note for each frame that is not a whole record, and for each
 * frame without a timestamp whose inherited time differs from that of the last note. */
typedef struct {
    uint64_t offset; /* this and the next three are as in the TraceFrame */
    uint64_t span;
    uint32_t size;
    TraceFrameKind kind;
    int64_t ns; /* the time of this frame, and of later ones that have no timestamp */
} Note;

typedef struct {
    CompatReader base;
    Stream stream;
    TraceFramer framer;
    int64_t ns;      /* the last timestamp read, which a frame without one inherits */
    GArray *notes;   /* Notes in file order; NULL if Wireshark needs no random access */
    bool is_refused; /* the file inflates past the limit, and its last frame has been given */
} Reader;

static void take_note(Reader *reader, const TraceFrame *frame)
{
    GArray *notes = reader->notes;
    if (frame->kind == FRAME_WHOLE && notes->len > 0 &&
        g_array_index(notes, Note, notes->len - 1).ns == reader->ns)
        return;
    Note note = { frame->offset, frame->span, (uint32_t)frame->size, frame->kind, reader->ns };
    g_array_append_val(notes, note);
}

/* Where the file exceeds the limit on inflation, a last frame shows that the rest is missing. */
static bool next_frame(Reader *reader, TraceFrame *frame)
{
    TraceInflation *inflation = &reader->stream.inflation;
    uint64_t offset = reader->framer.window.offset;
    if (trace_framer_next(&reader->framer, frame) && trace_inflation_add_terms(inflation, frame))
        return true;
    *frame = (TraceFrame){ FRAME_TRUNCATED, offset, .bytes = (const uint8_t *)"" };
    return reader->is_refused = inflation->is_exceeded;
}

static bool read_next(CompatReader *base, const CompatPacket *packet, int64_t *offset)
{
    Reader *reader = (Reader *)base;
    TraceFrame frame;
    if (reader->is_refused)
        return stream_check(&reader->stream, packet->err, packet->err_info);
    if (!next_frame(reader, &frame))
        return false;
    TraceTime stamp = trace_frame_time(&frame);
    if (stamp.clock != CLOCK_NONE)
        reader->ns = stamp.ns;
    if (reader->notes && (stamp.clock == CLOCK_NONE || frame.kind != FRAME_WHOLE))
        take_note(reader, &frame);
    memcpy(stream_start_packet(packet, &frame, reader->ns), frame.bytes, frame.size);
    *offset = (int64_t)frame.offset;
    return true;
}

/* The last note at or before `offset`. If there is none, the result has an impossible offset. */
static Note find_note(const GArray *notes, uint64_t offset)
{
    guint low = 0, high = notes->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(notes, Note, middle).offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? g_array_index(notes, Note, low - 1) : (Note){ .offset = UINT64_MAX };
}

static bool read_exactly(FILE_T file, uint8_t *into, size_t size, const CompatPacket *packet)
{
    if (file_read(into, (unsigned)size, file) == (int)size)
        return true;
    *packet->err = file_error(file, packet->err_info);
    if (*packet->err == 0)
        *packet->err = WTAP_ERR_SHORT_READ;
    return false;
}

static bool read_at(CompatReader *base, const CompatPacket *packet, int64_t offset)
{
    Reader *reader = (Reader *)base;
    FILE_T file = compat_random_file(reader->stream.wth);
    Note note = find_note(reader->notes, (uint64_t)offset);
    TraceFrame frame = {
        .kind = note.kind, .offset = note.offset, .span = note.span, .size = note.size
    };
    uint8_t header[TRACE_HEADER_SIZE];
    /* A frame that has a note of its own gets its size from that. Any other is a whole record,
     * whose header gives the size. */
    size_t header_size = note.offset == (uint64_t)offset ? 0 : sizeof header;

    if (file_seek(file, offset, SEEK_SET, packet->err) < 0 ||
        !read_exactly(file, header, header_size, packet))
        return false;
    if (header_size > 0) {
        uint64_t size = trace_stated_size(header);
        if (size > TRACE_HEADER_SIZE + ETF_SIZE_LIMIT) {
            *packet->err = WTAP_ERR_BAD_FILE;
            *packet->err_info = g_strdup("erltrace: the file has changed since it was opened");
            return false;
        }
        frame = (TraceFrame){
            .kind = FRAME_WHOLE, .offset = (uint64_t)offset, .span = size, .size = (size_t)size
        };
    }
    uint8_t *bytes = stream_start_packet(packet, &frame, note.ns);
    memcpy(bytes, header, header_size);
    if (!read_exactly(file, bytes + header_size, frame.size - header_size, packet))
        return false;
    frame.bytes = bytes;
    TraceTime stamp = trace_frame_time(&frame);
    if (stamp.clock != CLOCK_NONE)
        packet->rec->ts = compat_nstime(stamp.ns);
    return true;
}

static void close_reader(CompatReader *base)
{
    Reader *reader = (Reader *)base;
    trace_framer_clear(&reader->framer);
    g_clear_pointer(&reader->notes, g_array_unref);
}

static bool has_start(Reader *reader, ReaderStart start)
{
    /* Wiretap can rewind a pipe for the next reader only within its buffer. */
    size_t reach = compat_is_pipe(reader->stream.wth) ? 2048 : (size_t)1 << 20;
    if (start == START_AT_RECORD)
        return trace_starts_with_record(&reader->framer);
    if (start == START_INSIDE_RECORD)
        return trace_starts_inside_record(&reader->framer, reach);
    return trace_has_late_start(&reader->framer);
}

wtap_open_return_val reader_open(wtap *wth, int file_type, ReaderStart start, int *err,
                                 char **err_info)
{
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){ .base = { read_next, read_at, close_reader },
                        .stream = { wth, .sparing = start == START_AT_RECORD } };
    trace_framer_init(&reader->framer, stream_read, &reader->stream);

    bool ours = has_start(reader, start);
    if (!ours || !compat_check_layout(wth, err, err_info)) {
        close_reader(&reader->base);
        g_free(reader);
        return ours ? WTAP_OPEN_ERROR : WTAP_OPEN_NOT_MINE;
    }
    reader->stream.sparing = false;
    reader->ns = trace_first_time(&reader->framer).ns;
    if (compat_random_file(wth))
        reader->notes = g_array_new(false, false, sizeof(Note));
    compat_attach_reader(wth, file_type, &reader->base);
    return WTAP_OPEN_MINE;
}
