/* The folder of a release, as Mix and relx lay it out, and the runtime in it. Its node's name and
 * cookie are for erltrace_release.erl to find.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *root;
    char *version;  /* the folder of the version that it starts, such as ROOT/releases/0.1.0 */
    char *programs; /* ROOT/erts-13.1/bin, or NULL if it has no runtime that we could start */
    bool has_compiler;
} LiveRelease;

/* NULL if the folder is no release. */
LiveRelease *live_release_open(const char *folder, GError **error);
void live_release_free(LiveRelease *release);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LiveRelease, live_release_free)

/* Adds what stands for `escript` to a command, which takes over the words, and adds the variables
 * that it needs. The release must have `programs`. */
void live_release_add_runtime(const LiveRelease *release, GPtrArray *command, GStrv *environment);
