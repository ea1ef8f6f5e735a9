/* Writes a command's output. A file is written under a temporary name and renamed once it is
 * complete, so a failure or an interrupt never leaves half a file. Only one Output may be open at a
 * time.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#define OUTPUT_HELP "Write to FILE. The default is standard output"

typedef struct {
    FILE *stream;
    bool is_terminal;
    bool is_file;    /* a regular one, and so no pipe or device */
    char *path;      /* NULL for standard output */
    char *temporary; /* the name while writing; NULL for standard output, a pipe or a device */
    int failure;     /* errno of the first failed write */
    guint64 written; /* bytes given to output_write, for the error message */
} Output;

/* Whether both paths lead to the same regular file. NULL or "-" stands for standard output in the
 * first, and for standard input in the second. */
bool output_is_file(const char *output_path, const char *input_path);

/* A path of NULL or "-" is standard output. A new file is no more readable to others than the
 * files at the paths `inputs`. Call output_close even if this fails. */
bool output_open(Output *output, const char *path, const GPtrArray *inputs, GError **error);

/* A failure is kept in `failure`, and output_close reports it. */
void output_write(Output *output, const void *bytes, size_t size);
void output_flush(Output *output);

/* Gives the file its name. Without `keep`, or after a failed write, it removes the temporary file
 * instead. Sets `error` if writing failed. It is safe on a zeroed Output that was never opened. */
void output_close(Output *output, bool keep, GError **error);
