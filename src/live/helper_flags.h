/* The flags of the helper's VM. OTP takes the transport only from those, so the helper cannot
 * choose it once it runs.
 *
 * They come from our options, from the user's ERL_FLAGS and its like, and from a release's node, in
 * that order of rank. The last two may be a server's, with its name, its cookie and what it is to
 * run. So of those, only the flags that say how to connect are passed on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/release_node.h"

/* `values` are those of the job, and `node` may be NULL. If files are taken from the node's flags,
 * `folder` is set to the working folder that they need. NULL if an option is wrong, disagrees with
 * the user's flags, or a file cannot be read. */
ErlFlags *helper_flags_new(const char *const *values, const ErlFlags *inherited,
                           const ReleaseNode *node, char **folder, GError **error);

/* Takes over an environment, and returns it with these flags in place of any that it had. */
GStrv helper_flags_export(const ErlFlags *flags, GStrv environment);

/* An option's file as the helper must be told it. */
char *helper_flags_path(const char *path);
