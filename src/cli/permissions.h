/* A trace holds secrets, so an output must not be readable by anyone who could not read its inputs.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>

/* The permission bits that a file in `folder`, owned by `group`, may have at most. `inputs` are
 * paths, with "-" for standard input. Nothing is known of where a pipe's data came from, so it
 * counts as private. */
int permissions_allowed(const GPtrArray *inputs, const char *folder, guint group);
