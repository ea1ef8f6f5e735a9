/* Collects the input files of a run, which are the traces, probe logs and name lists that were
 * recorded together, and groups them into sources that can be merged.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

typedef struct {
    GPtrArray *files;   /* TraceFiles, each file once */
    GPtrArray *skipped; /* a message for each file in a folder that could not be used */
    GHashTable *seen;   /* the files and folders met so far, by device and inode or else by path */
} TraceRun;

TraceRun *trace_run_new(void);
void trace_run_free(TraceRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceRun, trace_run_free)

/* Adds a file, "-" for standard input, all traces in and below a folder, or the whole run that a
 * .ti file belongs to. It fails if a file that is named cannot be used, but one that is only found
 * in a folder is noted in `skipped`. */
bool trace_run_add(TraceRun *run, const char *path, GError **error);

/* Returns a new array that owns a TraceSource for each list of names, each wrap set and each other
 * file that is not empty, with the lists first. The sources borrow the run's files, so the run must
 * outlive them, and only one source may be reading a file at a time. */
GPtrArray *trace_run_sources(const TraceRun *run);
