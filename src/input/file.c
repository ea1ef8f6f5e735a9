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

/* A member is recognised from this many bytes at most, which is more than any test looks at. */
#define MEMBER_START (ETF_SIZE_LIMIT + 4 * TRACE_LOOK_AHEAD)

/* How long a followed pipe may hold back a record that could have been cut. */
#define DOUBT_MS 1000

#define ONLY_NETWORK "this capture has only network packets, and no Erlang trace records"

struct TraceReading {
    int descriptor;    /* -1 for a file in a spool or an archive */
    TraceSpooled rest; /* of a file in a spool */
    TracePosition position;
    int failure; /* the errno of a read that failed */
    Unpacker *unpacker;
    TraceFramer framer;     /* its window has the unpacked bytes, whatever kind they are */
    TraceSource *converter; /* makes the frames of a capture or a probe log */
};

static bool is_standard_input(const TraceFile *file)
{
    return strcmp(file->path, "-") == 0;
}

static struct {
    TraceReadListener *function;
    void *data;
} listener;

void trace_files_listen(TraceReadListener *function, void *data)
{
    listener.function = function;
    listener.data = data;
}

static void tell_listener(TraceReading *reading, bool is_waiting)
{
    reading->position.is_waiting = is_waiting;
    if (listener.function)
        listener.function(listener.data, reading->position);
}

static size_t read_packed(void *data, uint8_t *into, size_t least, size_t most)
{
    TraceReading *reading = data;
    size_t total = 0;
    tell_listener(reading, true);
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
    reading->position.done += total;
    tell_listener(reading, false);
    return total;
}

/* Spooled bytes may have been unpacked already, and then stand for fewer packed ones. */
static double weight_of(const TraceFile *file)
{
    uint64_t size = file->spooled.end - file->spooled.start;
    const TraceInflation *origin = file->inflation->origin;
    return origin && origin->packed < size ? (double)origin->packed / (double)size : 1;
}

static uint64_t stored_size(const TraceFile *file, int descriptor)
{
    struct stat status;
    if (descriptor < 0)
        return file->spooled.end - file->spooled.start;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size
                                                                      : 0;
}

/* Without `read`, the bytes come from the descriptor or, if that is -1, from the spool. */
static void begin_reading(TraceFile *file, int descriptor, TraceRead *read, void *stream)
{
    TraceReading *reading = file->reading = g_new(TraceReading, 1);
    *reading = (TraceReading){ .descriptor = descriptor,
                               .rest = file->spooled,
                               .position.size = stored_size(file, descriptor) };
    trace_inflation_rewind(file->inflation);
    reading->unpacker = unpacker_new(read ? read : read_packed, read ? stream : reading,
                                     file->inflation, weight_of(file));
    trace_framer_init(&reading->framer, unpacker_read, reading->unpacker);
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
    begin_reading(file, descriptor, NULL, NULL);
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
    /* Past the limit the bytes are cut off, which is no fault of theirs. */
    if (!file->inflation->is_exceeded)
        note_fault(file, unpacker_fault(reading->unpacker));
    g_clear_pointer(&reading->converter, trace_source_free);
    trace_framer_clear(&reading->framer);
    unpacker_free(reading->unpacker);
    if (reading->descriptor >= 0)
        close(reading->descriptor);
    return !reading->failure && trace_inflation_check(file->inflation, file->path, error);
}

static void release_inflation(TraceInflation *inflation)
{
    if (inflation->origin)
        g_rc_box_release(inflation->origin);
    g_rc_box_release(inflation);
}

void trace_file_free(TraceFile *file)
{
    trace_file_close(file, NULL);
    release_inflation(file->inflation);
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

/* Waits for the next record of a pipe, and tells whether nothing comes after it for now. Only later
 * bytes can show that a record was cut, so it waits for those if the record may have been. */
static bool is_last_to_arrive(TraceReading *reading)
{
    TraceFramer *framer = &reading->framer;
    if (trace_window_fill(&framer->window, TRACE_HEADER_SIZE) < TRACE_HEADER_SIZE)
        return false;
    uint64_t end = trace_stated_end(framer, 0);
    if (end > TRACE_LOOK_AHEAD || trace_window_fill(&framer->window, (size_t)end) != end)
        return false;
    if (!trace_may_borrow_its_end(framer, (size_t)end))
        return true;
    tell_listener(reading, true);
    return platform_stays_silent(reading->descriptor, DOUBT_MS);
}

static bool read_frame(TraceFile *file, TraceFrame *frame)
{
    TraceReading *reading = file->reading;
    frame->path = file->path;
    if (file->kind != FILE_CAPTURE && file->kind != FILE_PROBES) {
        reading->framer.live = file->is_followed && is_last_to_arrive(reading);
        return trace_framer_next(&reading->framer, frame);
    }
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

bool trace_file_next(TraceFile *file, TraceFrame *frame)
{
    return read_frame(file, frame) && trace_inflation_add_terms(file->inflation, frame);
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
        if (trace_starts_network_capture(window))
            return ONLY_NETWORK;
        file->kind = FILE_CAPTURE;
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

/* If unpacking broke off before the file could be recognised, that is the cause to name. */
static bool is_accepted(const TraceFile *file, const char *refusal, GError **error)
{
    if (file->ends_early && (refusal || file->kind == FILE_EMPTY))
        refusal = file->unpack_fault;
    if (refusal)
        g_set_error(error, TRACE_ERROR, 0, "%s: %s", file->path, refusal);
    return !refusal;
}

/* The start of a pcapng file does not show whether it has any frame of ours. */
static const char *search_capture(TraceFile *file)
{
    if (file->is_pipe)
        peek_first_events(file);
    else if (!read_first_events(file))
        return ONLY_NETWORK;
    return NULL;
}

static bool examine(TraceFile *file, GError **error)
{
    if (!trace_file_open(file, error))
        return false;
    const char *refusal = recognise(file);
    if (file->kind == FILE_CAPTURE)
        refusal = search_capture(file);
    /* A file is closed until its turn comes, since a folder may have more files than can be open at
     * once. A pipe stays open, because it cannot be read again. */
    bool stays_open = file->is_pipe && !refusal && file->kind != FILE_EMPTY;
    return (stays_open || trace_file_close(file, error)) && is_accepted(file, refusal, error);
}

/* Takes over the reference to `origin`, which may be NULL. */
static TraceInflation *new_inflation(TraceInflation *origin)
{
    return g_rc_box_dup(sizeof *origin, &(TraceInflation){ .origin = origin });
}

static TraceFile *new_file(const char *path, TraceInflation *origin)
{
    TraceFile *file = g_new(TraceFile, 1);
    *file = (TraceFile){ g_strdup(path), FILE_EMPTY, .inflation = new_inflation(origin) };
    return file;
}

TraceFile *trace_file_new(const char *path, GError **error)
{
    g_autoptr(TraceFile) file = new_file(path, NULL);
    file->is_pipe = is_standard_input(file) || !platform_file_time(path, &file->modified);
    return examine(file, error) ? g_steal_pointer(&file) : NULL;
}

/* A member of an archive, whose bytes stay in a window while its start is looked at. */
typedef struct {
    TraceWindow bytes;
    size_t seen;
} Member;

static size_t peek_member(void *data, uint8_t *into, size_t least, size_t most)
{
    Member *member = data;
    size_t held = trace_window_fill(&member->bytes, MIN(member->seen + least, MEMBER_START));
    size_t size = MIN(held - member->seen, most);
    memcpy(into, trace_window_bytes(&member->bytes) + member->seen, size);
    member->seen += size;
    return size;
}

static bool examine_start(TraceFile *file, Member *member, Unpacker *archive, GError **error)
{
    begin_reading(file, -1, peek_member, member);
    const char *refusal = recognise(file);
    note_fault(file, unpacker_fault(archive));
    if (file->kind == FILE_ARCHIVE)
        refusal = "an archive inside an archive";
    return trace_file_close(file, error) && is_accepted(file, refusal, error);
}

TraceFile *trace_file_new_member(const char *path, TraceFile *archive, TraceSpool *spool,
                                 GError **refusal, GError **error)
{
    g_autoptr(TraceFile) file = new_file(path, g_rc_box_acquire(archive->inflation));
    Unpacker *unpacker = trace_file_unpacker(archive);
    Member member = { .bytes = { .read = unpacker_read, .stream = unpacker } };
    bool is_spooled =
        examine_start(file, &member, unpacker, refusal) &&
        trace_spool_add(spool, trace_window_read, &member.bytes, &file->spooled, error);
    trace_window_clear(&member.bytes);
    note_fault(file, unpacker_fault(unpacker));
    if (is_spooled && (file->kind != FILE_CAPTURE || examine(file, refusal)))
        return g_steal_pointer(&file);
    if (is_spooled)
        trace_spool_withdraw(&file->spooled);
    /* What is left of a damaged member may not show that it was a trace. */
    archive->ends_early |= unpacker_fault(unpacker).cause != NULL;
    return NULL;
}

TraceFile *trace_file_new_loss(const char *path)
{
    TraceFile *file = new_file(path, NULL);
    file->ends_early = true;
    return file;
}

bool trace_file_spool(TraceFile *file, TraceSpool *spool, GError **error)
{
    if (!file->is_pipe || file->kind == FILE_EMPTY)
        return true;
    file->is_pipe = false;
    if (!trace_spool_add(spool, trace_window_read, trace_file_window(file), &file->spooled,
                         error) ||
        !trace_file_close(file, error))
        return false;
    file->inflation = new_inflation(file->inflation);
    return true;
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
