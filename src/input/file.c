/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/file.h"

#include "event/record.h"
#include "framing/detect.h"
#include "input/first_event.h"
#include "input/ttb_info.h"
#include "probes/probe_log.h"
#include "syntax/escape.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <zlib.h>

/* How many bytes at the end of a file are searched for its last timestamp. */
#define TAIL_SIZE 65536

static size_t read_stream(void *stream, uint8_t *into, size_t least G_GNUC_UNUSED, size_t most)
{
    int got = gzread(stream, into, (unsigned)most);
    return (size_t)MAX(got, 0);
}

bool trace_file_open(TraceFile *file, GError **error)
{
    if (file->stream)
        return true;
    file->stream = strcmp(file->path, "-") == 0 ? gzdopen(0, "rb") : gzopen(file->path, "rb");
    if (!file->stream) {
        g_set_error(error, TRACE_ERROR, 0, "%s: %s", file->path, g_strerror(errno));
        return false;
    }
    trace_framer_init(&file->framer, read_stream, file->stream);
    return true;
}

bool trace_file_close(TraceFile *file, GError **error)
{
    int status = Z_OK;
    if (!file->stream)
        return false;
    const char *cause = gzerror(file->stream, &status);
    if (status == Z_ERRNO || status == Z_MEM_ERROR)
        g_set_error(error, TRACE_ERROR, 0, "%s, at offset %" G_GUINT64_FORMAT, cause,
                    file->framer.window.offset + file->framer.window.size);
    gzclose(g_steal_pointer(&file->stream));
    trace_framer_clear(&file->framer);
    return status == Z_BUF_ERROR || status == Z_DATA_ERROR;
}

void trace_file_free(TraceFile *file)
{
    trace_file_close(file, NULL);
    g_free(file->path);
    g_free(file->node);
    g_free(file);
}

static void set_node(TraceFile *file, EtfAtom node)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, node);
    file->node = node.bytes ? g_strdup(text_string(&text)) : NULL;
}

/* Sets the file's kind and what its start says. False if it is of no known kind. */
static bool recognise(TraceFile *file)
{
    TraceFramer *framer = &file->framer;
    EtfAtom node;
    if (trace_window_fill(&framer->window, 1) == 0) {
        int status;
        gzerror(file->stream, &status);
        file->kind = FILE_EMPTY;
        return status == Z_OK;
    } else if (trace_starts_ttb_info(&framer->window, &node)) {
        file->kind = FILE_TTB_INFO;
        set_node(file, node);
    } else if (trace_starts_probe_log(&framer->window, &file->first_time)) {
        file->kind = FILE_PROBES;
    } else if (trace_starts_with_record(framer) || trace_has_late_start(framer)) {
        file->kind = g_str_has_suffix(file->path, ".ti") ? FILE_INVISO_INFO : FILE_TRACE;
        file->first_time = trace_first_time(framer);
        EtfIdentifier writer = trace_first_writer(framer);
        set_node(file, writer.node);
        file->creation = writer.creation;
    } else {
        return false;
    }
    return true;
}

TraceFile *trace_file_new(const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;
    TraceFile *file = g_new0(TraceFile, 1);
    file->path = g_strdup(path);
    file->is_pipe = strcmp(path, "-") == 0 || !g_file_test(path, G_FILE_TEST_IS_REGULAR);
    bool known = trace_file_open(file, &failure) && recognise(file);
    /* A regular file is closed until its turn comes, since a folder may have more files than can be
     * open at once. A pipe stays open, because it cannot be read again. */
    if (!known || file->kind == FILE_EMPTY || !file->is_pipe)
        trace_file_close(file, &failure);
    if (known && !failure)
        return file;
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else
        g_set_error(error, TRACE_ERROR, 0, "%s: not an Erlang trace or probe log, plain or gzipped",
                    path);
    trace_file_free(file);
    return NULL;
}

TraceTime trace_file_last_time(TraceFile *file)
{
    TraceTime last = file->first_time;
    GStatBuf status;
    if (g_stat(file->path, &status) != 0 || !trace_file_open(file, NULL))
        return last;
    if (gzdirect(file->stream) && status.st_size > TAIL_SIZE)
        gzseek(file->stream, status.st_size - TAIL_SIZE, SEEK_SET);
    for (TraceFrame frame; trace_framer_next(&file->framer, &frame);) {
        TraceTime time = trace_frame_time(&frame);
        last = time.clock == last.clock ? time : last;
    }
    trace_file_close(file, NULL);
    return last;
}
