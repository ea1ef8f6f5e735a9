/* The file that a recording goes to. Unlike other commands' output it has its name from the first
 * record on, so that what was written survives whatever happens. Until then an older file of that
 * name is left alone. Only the owner may read it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *path;     /* NULL for standard output */
    int descriptor; /* -1 until the file is made */
    bool is_stream; /* it is standard output, a pipe or a device, which cannot be replaced */
    bool is_pipe;   /* or a socket, with which some shells join commands */
    bool is_hidden; /* it has no name, since another recording's file has that */
    GByteArray *pending;
    uint64_t written;
    int failure; /* errno of the first failure; nothing is written after it */
} RecordFile;

/* Checks that the file can be made. NULL or "-" is standard output. Close it even if this fails. */
bool record_file_open(RecordFile *file, const char *path, GError **error);

/* Give only whole records, since a flush may follow any call. */
void record_file_add(RecordFile *file, const uint8_t *records, size_t size);
void record_file_flush(RecordFile *file);

/* For several recordings that have one path. A file that is no longer hidden takes the name, at
 * once if it has any record. Whichever had the name must be hidden too. A stream ignores this. */
void record_file_set_hidden(RecordFile *file, bool is_hidden);

/* What has been written. NULL if that is nothing, has failed, or went to a stream. */
GBytes *record_file_read(const RecordFile *file);

/* False if writing has failed. A pipe whose reader has gone is no failure. */
bool record_file_close(RecordFile *file, GError **error);
