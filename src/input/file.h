/* Opens one input file, plain or gzipped, and works out from its content what kind it is.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"
#include "framing/framer.h"

typedef enum {
    FILE_EMPTY,
    FILE_TRACE,
    FILE_PROBES,     /* a probe log */
    FILE_TTB_INFO,   /* ttb's list of process names; see ttb_info.h */
    FILE_INVISO_INFO /* inviso's list, which is framed like a trace and known by its ".ti" */
} TraceFileKind;

typedef struct {
    char *path; /* "-" is standard input */
    TraceFileKind kind;
    char *node;           /* of the first event, or the one that ttb's list names; may be NULL */
    uint32_t creation;    /* of the first event's node */
    TraceTime first_time; /* CLOCK_NONE if no record near the start has a time */
    bool is_pipe;         /* or anything else that can be read only once */
    void *stream;         /* the gzFile, or NULL while the file is closed */
    TraceFramer framer;   /* usable only while the file is open */
} TraceFile;

/* Reads the start of the file to learn its kind, node and first time. Returns NULL with an error if
 * it cannot be read or is of none of these kinds. */
TraceFile *trace_file_new(const char *path, GError **error);
void trace_file_free(TraceFile *file);

/* Opens the file, so that `framer` reads it from the start. Does nothing if it is open already. */
bool trace_file_open(TraceFile *file, GError **error);

/* Closes the file if it is open, and sets `error` if reading it had failed. The result does not
 * mean success: it is true if the compressed data was cut short or corrupt. */
bool trace_file_close(TraceFile *file, GError **error);

/* The last timestamp in a trace that is on the clock of its first, or else `first_time`. The file
 * must be closed. Only the end of a plain file is read, but all of a gzipped one. */
TraceTime trace_file_last_time(TraceFile *file);
