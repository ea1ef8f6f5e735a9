/* The folder of a release, as Mix and relx lay it out, and the runtime in it. release_node.h
 * finds its node.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/erl_flags.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *root;
    char *version;  /* the folder of the version that it starts, such as ROOT/releases/0.1.0 */
    char *programs; /* ROOT/erts-13.1/bin, or NULL if it has no runtime that we could start */
    char *boot;     /* a boot file that starts no application, without its suffix; may be NULL */
    bool has_compiler;
    bool is_mix;
} LiveRelease;

/* The names that such boot files have, up to a NULL. */
extern const char *const live_release_clean_boots[];

/* NULL if the folder is no release. */
LiveRelease *live_release_open(const char *folder, GError **error);
void live_release_free(LiveRelease *release);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LiveRelease, live_release_free)

/* Adds what stands for `escript` to a command, which takes over the words, and adds the variables
 * that it needs. The release must have `programs`. */
void live_release_add_runtime(const LiveRelease *release, GPtrArray *command, GStrv *environment);

/* Puts its applications at the end of the code path, since one may have its node's transport. */
void live_release_add_libraries(const LiveRelease *release, ErlFlags *flags);
