/* One input file, plain or gzipped, and what kind it is.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"
#include "framing/framer.h"

typedef enum {
    FILE_EMPTY,
    FILE_TRACE,
    FILE_PROBES,
    FILE_TTB_INFO,
    FILE_INVISO_INFO
} TraceFileKind;

typedef struct {
    char *path; /* "-" is standard input */
    TraceFileKind kind;
    char *node; /* of the first event, or the one that a ttb information file names */
    uint32_t creation;
    TraceTime first_time;
    void *stream; /* NULL while a regular file waits for its turn */
    TraceFramer framer;
} TraceFile;

/* Fails for a file of any other kind. */
TraceFile *trace_file_new(const char *path, GError **error);
void trace_file_free(TraceFile *file);

/* Makes `framer` ready to read from the start. */
bool trace_file_open(TraceFile *file, GError **error);

/* Sets `error` if reading failed. True if the compressed data was cut short or corrupt. */
bool trace_file_close(TraceFile *file, GError **error);

/* The latest time near the end of a trace, which must not be open. Reads a gzipped one through. */
TraceTime trace_file_last_time(TraceFile *file);
