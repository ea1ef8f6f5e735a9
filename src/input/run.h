/* Finds the files of a run, and sorts them into sources that each have an order of their own.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

typedef struct {
    GPtrArray *files;   /* TraceFiles, each file once */
    GPtrArray *skipped; /* why some files in folders were passed over */
    GHashTable *seen;
} TraceRun;

TraceRun *trace_run_new(void);
void trace_run_free(TraceRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceRun, trace_run_free)

/* Adds a file, "-", all traces in and below a folder, or the run that a .ti file belongs to. */
bool trace_run_add(TraceRun *run, const char *path, GError **error);

/* A TraceSource for each list of names, wrap set and other file. They borrow from the run. */
GPtrArray *trace_run_sources(const TraceRun *run);
