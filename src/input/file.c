/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/file.h"

#include "event/record.h"
#include "framing/detect.h"
#include "framing/record_tests.h"
#include "input/capture_file.h"
#include "input/first_event.h"
#include "input/foreign.h"
#include "input/ttb_info.h"
#include "platform/platform.h"
#include "probes/probe_log.h"
#include "syntax/escape.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

/* How many bytes at the end of a file are searched for its last timestamp. */
#define TAIL_SIZE 65536

/* How many of a capture's frames are searched for its first timestamp. */
#define MOST_UNTIMED_FRAMES 10000

struct TraceReading {
    int descriptor;    /* -1 for a file in a spool */
    TraceSpooled rest; /* of such a file */
    int failure;       /* the errno of a read that failed */
    Unpacker *unpacker;
    TraceFramer framer;     /* its window has the unpacked bytes, whatever kind they are */
    TraceSource *converter; /* makes the frames of a capture or a probe log */
};

static bool is_standard_input(const TraceFile *file)
{
    return strcmp(file->path, "-") == 0;
}

static size_t read_packed(void *data, uint8_t *into, size_t least, size_t most)
{
    TraceReading *reading = data;
    size_t total = 0;
    while (total < least && !reading->failure) {
        gssize got =
            reading->descriptor >= 0
                ? read(reading->descriptor, into + total, (unsigned)MIN(most - total, G_MAXINT))
                : trace_spool_read(&reading->rest, into + total, most - total);
        if (got == 0)
            break;
        if (got > 0)
            total += (size_t)got;
        else if (errno != EINTR)
            reading->failure = errno;
    }
    return total;
}

bool trace_file_open(TraceFile *file, GError **error)
{
    if (file->reading)
        return true;
    int descriptor = -1;
    if (!file->spooled.spool) {
        descriptor =
            is_standard_input(file) ? dup(STDIN_FILENO) : platform_open_to_read(file->path);
        if (descriptor < 0) {
            g_set_error(error, TRACE_ERROR, 0, "%s: %s%s", file->path, g_strerror(errno),
                        errno == EMFILE ? "; raise ulimit -n, or merge fewer nodes at a time" : "");
            return false;
        }
    }
    TraceReading *reading = file->reading = g_new(TraceReading, 1);
    *reading = (TraceReading){ .descriptor = descriptor, .rest = file->spooled };
    reading->unpacker = unpacker_new(read_packed, reading);
    trace_framer_init(&reading->framer, unpacker_read, reading->unpacker);
    return true;
}

static void note_fault(TraceFile *file, UnpackFault fault)
{
    if (fault.cause && !file->unpack_fault)
        file->unpack_fault = g_strdup(fault.cause);
    file->ends_early |= fault.ends_early;
}

bool trace_file_close(TraceFile *file, GError **error)
{
    g_autofree TraceReading *reading = g_steal_pointer(&file->reading);
    if (!reading)
        return true;
    const TraceWindow *window = &reading->framer.window;
    if (reading->failure)
        g_set_error(error, TRACE_ERROR, 0, "%s: %s, at offset %" G_GUINT64_FORMAT, file->path,
                    g_strerror(reading->failure), window->offset + window->size);
    note_fault(file, unpacker_fault(reading->unpacker));
    g_clear_pointer(&reading->converter, trace_source_free);
    trace_framer_clear(&reading->framer);
    unpacker_free(reading->unpacker);
    if (reading->descriptor >= 0)
        close(reading->descriptor);
    return !reading->failure;
}

void trace_file_free(TraceFile *file)
{
    trace_file_close(file, NULL);
    g_free(file->path);
    g_free(file->node);
    g_free(file->unpack_fault);
    g_free(file);
}

TraceWindow *trace_file_window(TraceFile *file)
{
    return &file->reading->framer.window;
}

Unpacker *trace_file_unpacker(TraceFile *file)
{
    return file->reading->unpacker;
}

bool trace_file_next(TraceFile *file, TraceFrame *frame)
{
    TraceReading *reading = file->reading;
    frame->path = file->path;
    if (file->kind != FILE_CAPTURE && file->kind != FILE_PROBES)
        return trace_framer_next(&reading->framer, frame);
    if (!reading->converter) {
        TraceWindow *window = trace_file_window(file);
        file->other_packets = 0;
        /* A file that has changed since it was recognised may be no capture any more. */
        reading->converter = trace_starts_capture(window)
                                 ? trace_capture_source(window, &file->other_packets)
                                 : trace_probe_source(window);
    }
    return reading->converter->next(reading->converter, frame, NULL);
}

int trace_file_compare_paths(gconstpointer left, gconstpointer right)
{
    return strcmp((*(TraceFile *const *)left)->path, (*(TraceFile *const *)right)->path);
}

bool trace_is_inviso_info(const char *path, TraceFramer *framer)
{
    return g_str_has_suffix(path, ".ti") && trace_record_at(framer, 0) &&
           !trace_event_at(framer, 0);
}

static void set_writer(TraceFile *file, EtfIdentifier writer)
{
    if (file->node || !writer.node.bytes)
        return;
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, writer.node);
    file->node = g_strdup(text_string(&text));
    file->creation = writer.creation;
}

static void peek_first_events(TraceFile *file)
{
    file->first_time = trace_first_time(&file->reading->framer);
    set_writer(file, trace_first_writer(&file->reading->framer));
}

/* Any number of network packets may come before our first frame. False if there is none. */
static bool read_first_events(TraceFile *file)
{
    TraceFrame frame;
    size_t frames = 0;
    for (; (!file->node || file->first_time.clock == CLOCK_NONE) && frames < MOST_UNTIMED_FRAMES &&
           trace_file_next(file, &frame);
         frames++) {
        set_writer(file, trace_frame_writer(&frame));
        if (file->first_time.clock == CLOCK_NONE)
            file->first_time = trace_frame_time(&frame);
    }
    return frames > 0;
}

/* Sets the file's kind and what its start says. Returns NULL, or why it is no input. */
static const char *recognise(TraceFile *file)
{
    TraceFramer *framer = &file->reading->framer;
    TraceWindow *window = &framer->window;
    const char *foreign;
    EtfAtom node;
    if (unpacker_is_archive(file->reading->unpacker)) {
        file->kind = FILE_ARCHIVE;
    } else if (trace_window_fill(window, 1) == 0) {
        file->kind = FILE_EMPTY;
    } else if (trace_starts_ttb_info(window, &node)) {
        file->kind = FILE_TTB_INFO;
        set_writer(file, (EtfIdentifier){ .node = node });
    } else if (trace_starts_capture(window)) {
        file->kind = FILE_CAPTURE;
        if (file->is_pipe)
            peek_first_events(file);
        else if (!read_first_events(file))
            return "this capture has only network packets, and no Erlang trace records";
    } else if (trace_starts_probe_log(window, &file->first_time)) {
        file->kind = FILE_PROBES;
    } else if (!trace_starts_with_record(framer) && (foreign = trace_foreign_format(window))) {
        return foreign;
    } else if (trace_starts_with_record(framer) || trace_has_late_start(framer)) {
        file->kind = trace_is_inviso_info(file->path, framer) ? FILE_INVISO_INFO : FILE_TRACE;
        peek_first_events(file);
    } else {
        return "not an Erlang trace, a capture of one or a probe log";
    }
    return NULL;
}

static bool examine(TraceFile *file, GError **error)
{
    if (!trace_file_open(file, error))
        return false;
    const char *refusal = recognise(file);
    /* A file is closed until its turn comes, since a folder may have more files than can be open at
     * once. A pipe stays open, because it cannot be read again. */
    bool stays_open = file->is_pipe && !refusal && file->kind != FILE_EMPTY;
    if (!stays_open && !trace_file_close(file, error))
        return false;
    if (file->ends_early && (refusal || file->kind == FILE_EMPTY))
        refusal = file->unpack_fault;
    if (refusal)
        g_set_error(error, TRACE_ERROR, 0, "%s: %s", file->path, refusal);
    return !refusal;
}

/* Takes a file that has only its path and the place of its bytes. */
static TraceFile *finish_new(TraceFile *file, GError **error)
{
    if (examine(file, error))
        return file;
    trace_file_free(file);
    return NULL;
}

TraceFile *trace_file_new(const char *path, GError **error)
{
    TraceFile *file = g_new0(TraceFile, 1);
    file->path = g_strdup(path);
    file->is_pipe = is_standard_input(file) || !platform_file_time(path, &file->modified);
    return finish_new(file, error);
}

TraceFile *trace_file_new_spooled(const char *path, TraceSpooled bytes, UnpackFault fault,
                                  GError **error)
{
    TraceFile *file = g_new0(TraceFile, 1);
    file->path = g_strdup(path);
    file->spooled = bytes;
    note_fault(file, fault);
    return finish_new(file, error);
}

TraceFile *trace_file_new_loss(const char *path)
{
    TraceFile *file = g_new(TraceFile, 1);
    *file = (TraceFile){ g_strdup(path), FILE_EMPTY, .ends_early = true };
    return file;
}

bool trace_file_spool(TraceFile *file, TraceSpool *spool, GError **error)
{
    if (!file->is_pipe || file->kind == FILE_EMPTY)
        return true;
    file->is_pipe = false;
    return trace_spool_add(spool, trace_window_read, trace_file_window(file), &file->spooled,
                           error) &&
           trace_file_close(file, error);
}

/* The framer takes the part of a record that it lands in for damage, and goes on after it. */
static void skip_to_tail(TraceFile *file)
{
    TraceReading *reading = file->reading;
    struct stat status;
    if (file->kind != FILE_TRACE || reading->descriptor < 0 ||
        !unpacker_is_plain(reading->unpacker) || fstat(reading->descriptor, &status) != 0 ||
        status.st_size <= TAIL_SIZE)
        return;
    lseek(reading->descriptor, -TAIL_SIZE, SEEK_END);
    trace_framer_clear(&reading->framer);
    trace_framer_init(&reading->framer, read_packed, reading);
}

TraceTime trace_file_last_time(TraceFile *file)
{
    if (file->last_time.clock != CLOCK_NONE)
        return file->last_time;
    file->last_time = file->first_time;
    if (file->is_pipe || !trace_file_open(file, NULL))
        return file->last_time;
    skip_to_tail(file);
    for (TraceFrame frame; trace_file_next(file, &frame);) {
        TraceTime time = trace_frame_time(&frame);
        if (time.clock == file->first_time.clock)
            file->last_time = time;
    }
    trace_file_close(file, NULL);
    return file->last_time;
}
