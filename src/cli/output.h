/* A command's output. A file gets its name only once it is complete.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    char *path;      /* NULL for standard output */
    char *temporary; /* NULL for a pipe or a device */
    int failure;     /* errno of the first failed write */
    guint64 written;
} Output;

/* In both, a path of NULL or "-" is the standard stream. */
bool output_is_file(const char *output_path, const char *input_path);
bool output_open(Output *output, const char *path, GError **error);

void output_write(Output *output, const void *bytes, size_t size);

/* Without `keep`, or after a failed write, leaves nothing behind. Does nothing if never opened. */
void output_close(Output *output, bool keep, GError **error);
