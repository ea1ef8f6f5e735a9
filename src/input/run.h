/* Collects the input files of a run, which are the traces, probe logs and name lists that were
 * recorded together, and groups them into sources that can be merged.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

typedef struct {
    GPtrArray *files; /* the TraceFiles to read, each once; an archive is there as its members */
    GPtrArray *logs;  /* the same without the name lists, as an array of files for each log */
    GPtrArray *paths; /* of the files on this machine that were used, archives and repeats too */
    GPtrArray *notes; /* warnings for the user, such as why a file in a folder was skipped */
    GHashTable *seen; /* the files and folders met so far, by device and inode or else by path */
    TraceSpool *spool;
} TraceRun;

/* Each of the paths, which end with NULL, is a file, "-" for standard input, a folder or an archive
 * for all traces in it, or a .ti file for its whole run. This fails if a file that is named cannot
 * be used. One that is only found, in a folder or an archive, gets a note. */
TraceRun *trace_run_open(const char *const *paths, GError **error);
void trace_run_free(TraceRun *run);

/* Whether any input can be read only once. */
bool trace_run_has_pipe(const TraceRun *run);

/* Has each pipe that is not compressed give its latest record though no other has come yet. This is
 * for a person who waits. */
void trace_run_follow(TraceRun *run);

/* Copies any pipes to the spool, so that the run can be read more than once. */
bool trace_run_make_rereadable(TraceRun *run, GError **error);

/* Whether all of this folder is input, so that a file written there would be input next time. */
bool trace_run_has_folder(const TraceRun *run, const char *folder);

/* Returns a new array that owns a TraceSource for each list of names and each log, with the lists
 * first. The sources borrow the run's files, so the run must outlive them, and only one source may
 * be reading a file at a time. */
GPtrArray *trace_run_sources(const TraceRun *run);

/* Adds to `notes` what reading the files has shown, such as a bad checksum. */
void trace_run_note_reading(TraceRun *run);
