/* The processes that run on this machine, as far as we may see them. Windows has none of this.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    unsigned long id;
    unsigned long user;
    GStrv words; /* its command line. Without /proc, a word that holds a space comes as several */
} PlatformProcess;

/* An array that owns its PlatformProcesses. */
GPtrArray *platform_processes(void);

/* The path by which we reach what the process calls `path`, even if it has another working folder
 * or is in a container. If we may not look into the process, or its id is 0, that is `path`
 * itself. */
char *platform_process_path(const PlatformProcess *process, const char *path);

/* A variable of the environment that it started with. NULL if that is not set or we may not see. */
char *platform_process_variable(const PlatformProcess *process, const char *name);

/* Whether it runs as we do, as root, or as the owner of `path`. */
bool platform_process_is_trusted(const PlatformProcess *process, const char *path);
