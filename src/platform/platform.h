/* All that differs between operating systems and that GLib has no call for. windows.c has it for
 * Windows, and posix.c with posix_permissions.c for all others. Paths are in GLib's encoding, which
 * on Windows is UTF-8.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#ifdef G_OS_WIN32
#define PLATFORM_PLUGIN_SUFFIX ".dll"
#define PLATFORM_CAN_RECORD false
#else
#define PLATFORM_PLUGIN_SUFFIX ".so"
#define PLATFORM_CAN_RECORD true
#endif

/* Sets up the standard streams, and returns the arguments for g_option_context_parse_strv. */
GStrv platform_start_command(char **argv);

/* Takes over the list. Where no shell has done so, replaces each wildcard with its matches. */
GStrv platform_expand_wildcards(GStrv paths);

bool platform_is_terminal(FILE *stream);

/* The width of a terminal in columns. 0 if it does not say, and for any other stream. */
size_t platform_terminal_width(FILE *stream);

/* From now on, Ctrl-C ends the program only after so many seconds, or when it is pressed again. On
 * Windows it goes on ending it at once. */
void platform_delay_interrupt(unsigned seconds);

/* Looks on the PATH, and where the system's usual installers put Wireshark and Erlang. */
char *platform_find_program(const char *name);

/* Wireshark loads no personal plugins for root. */
bool platform_is_root(void);

/* Each gives a descriptor for bytes, or -1. */
int platform_open_to_read(const char *path); /* errno has the cause */
int platform_open_nameless(GError **error);  /* a temporary file that goes when it is closed */

/* The same as a stream to write and read. NULL on failure. */
FILE *platform_open_nameless_stream(GError **error);

/* Waits, and tells whether a pipe has neither given a byte nor ended in so long. Windows cannot
 * wait for that, and says false. */
bool platform_stays_silent(int descriptor, int milliseconds);

/* False unless it is a regular file. Gives its last change, in nanoseconds since 1970. */
bool platform_file_time(const char *path, gint64 *ns);

/* A text that is equal for all names of one file or folder. NULL if there is no such thing. */
char *platform_identity(const char *path);

/* The same for what a stream is redirected to, if that is a regular file. */
char *platform_stream_identity(FILE *stream);

/* The path with its symbolic links resolved. NULL if there is no such file. */
char *platform_real_path(const char *path);

/* Makes a file to write from a path that ends in XXXXXX, which is filled in. It is removed if the
 * program is interrupted, until platform_keep_on_interrupt. `path` must live that long. */
int platform_open_unfinished(char *path);
void platform_keep_on_interrupt(void);

/* Gives a new file, which will replace `target`, the mode that it should have. Nobody may read it
 * who could not read all the `inputs`. On Windows it has its folder's rights. */
void platform_set_access(int descriptor, const char *target, const GPtrArray *inputs);
