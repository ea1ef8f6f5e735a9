/* The Erlang files and the native tracers, which the build puts inside the command. So one copied
 * file is enough to record. Erlang compiles from files, and these are written out for as long as
 * it runs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>

typedef struct {
    const char *name; /* NULL ends the table */
    const unsigned char *text;
    size_t size;
} LiveSource;

/* embed.cmake writes this table. */
extern const LiveSource live_sources[];

/* Returns a new temporary folder with all of them, which only we can enter. NULL on failure. */
char *live_sources_unpack(GError **error);

/* Removes that folder, and frees its path. */
void live_sources_remove(char *folder);
