/* Finds a release's node: its name, its cookie, and how it connects.
 *
 * The start script works these out in a shell, and hands them to the VM as flags. So release_node.c
 * takes them from the command line of the VM that runs. Where it sees none, release_files.c has
 * what the release's files tell without a shell.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/erl_flags.h"
#include "live/release.h"
#include "platform/processes.h"

typedef struct {
    char *name;         /* as after -name or -sname, so perhaps without a host; NULL if unknown */
    bool has_long_name; /* it is that of -name */
    bool may_be_stale;  /* it is from a file that each start of the release writes anew */
    char *cookie;       /* NULL if it is in a file, or unknown */
    char *cookie_file;  /* NULL unless the cookie is in this file */
    ErlFlags *flags;

    PlatformProcess process; /* only the id and the user; the id is 0 if no VM was seen */
    bool is_wanted;          /* that VM is the node to record, and not just one of its release */
    bool is_trusted;         /* its flags may make us load code */
} ReleaseNode;

/* `given` is the first node that the user has named, or empty. Without one the result has a name,
 * and with `needs_cookie` it has a cookie or its file. NULL if those cannot be known. */
ReleaseNode *release_node_find(const LiveRelease *release, const char *given, bool needs_cookie,
                               GError **error);
void release_node_free(ReleaseNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReleaseNode, release_node_free)

/* The node that the release's script would connect to, if it were run in our environment. */
ReleaseNode *release_files_read(const LiveRelease *release);

/* Our RELEASE_NODE, by which Mix's script is told which node is meant. NULL if that is not set, or
 * the script overrides it unread. */
const char *release_files_meant_name(const LiveRelease *release);

/* Whether the release's script sets this very cookie. */
bool release_files_hold_cookie(const LiveRelease *release, const char *cookie);
