/* The one line on standard error that says how far a command has come. It shows only on a terminal,
 * and has no escape code. A thread of its own renews it, so no long work needs to know of it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* A zeroed one is ready. Its members are private. */
typedef struct {
    const char *name; /* of the subcommand */
    GThread *thread;  /* NULL unless it runs */
    GMutex lock;      /* of all that follows, while it does */
    GCond ending;
    bool is_over;
    int64_t quiet_until_us; /* the thread shows nothing before this */
    int64_t shown_us;
    int shown_columns;

    bool has_read, has_written; /* since the thread last looked */
    TracePosition position;
    bool is_second_reading;
    uint64_t written;
} ProgressLine;

/* Starts that thread, which waits a moment before it shows anything. Borrows the name. */
void progress_start(ProgressLine *progress, const char *name);

/* Ends the thread if it runs, and wipes the line. */
void progress_end(ProgressLine *progress);

/* Each tells the thread what the command is doing. Without news, it takes that to be analysing. */
void progress_note_read(ProgressLine *progress, TracePosition position);
void progress_note_second_reading(ProgressLine *progress);
void progress_note_written(ProgressLine *progress, uint64_t bytes);

/* Call it before anything else goes to the terminal. The thread then waits a moment again. */
void progress_wipe(ProgressLine *progress);

/* For a command that has figures of its own, and no thread. Does nothing if the line is fresh. */
void progress_show(ProgressLine *progress, const char *name, int64_t started_us, const char *state);
