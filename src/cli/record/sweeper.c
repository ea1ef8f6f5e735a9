/* It is a shell in a session of its own, with the folder in its environment. So a signal that is
 * sent to our process group, or to all that is named erltrace, does not end it with us.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/sweeper.h"

#include <glib.h>
#include <unistd.h>

static void leave_session(void *unused G_GNUC_UNUSED)
{
    setsid();
}

int sweeper_start(const char *folder)
{
    const char *words[] = { "/bin/sh", "-c", "read -r _ || command -p rm -rf -- \"$FOLDER\"",
                            NULL };
    g_auto(GStrv) environment = g_environ_setenv(NULL, "FOLDER", folder, TRUE);
    int sweeper = -1;
    g_spawn_async_with_pipes(NULL, (char **)words, environment,
                             G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL |
                                 G_SPAWN_CLOEXEC_PIPES,
                             leave_session, NULL, NULL, &sweeper, NULL, NULL, NULL);
    return sweeper;
}

void sweeper_dismiss(int sweeper)
{
    if (sweeper < 0)
        return;
    /* This fails only if the sweeper has gone already. */
    G_GNUC_UNUSED ssize_t written = write(sweeper, "\n", 1);
    close(sweeper);
}
