/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/helper.h"

#include "event/source.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The helper's own exit statuses. Any other comes from its VM. */
enum {
    ENDED_WELL = 10,
    FAILED_AND_SAID_SO = 11
};

bool live_helper_start(LiveHelper *helper, const char *folder, const char *const *values,
                       GError **error)
{
    char *escript = g_find_program_in_path("escript");
    if (!escript) {
        g_set_error(error, TRACE_ERROR, 0,
                    "erltrace-node needs Erlang, but escript is not on the PATH. On Debian "
                    "or Ubuntu, install erlang-base");
        return false;
    }
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(command, escript);
    g_ptr_array_add(command, g_build_filename(folder, "erltrace_helper.escript", NULL));
    for (size_t i = 0; live_options[i].name; i++)
        g_ptr_array_add(command, g_strconcat(live_options[i].name, "=", values[i], NULL));
    g_ptr_array_add(command, NULL);

    /* Our starter may have set this signal to be ignored, and the helper's status would be lost. */
    signal(SIGCHLD, SIG_DFL);

    /* If the helper crashed, its crash dump would hold the cookie. */
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "ERL_CRASH_DUMP_SECONDS", "0", true);
    return g_spawn_async_with_pipes(NULL, (char **)command->pdata, environment,
                                    G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &helper->process,
                                    &helper->lifeline, &helper->records, NULL, error);
}

bool live_helper_finish(LiveHelper *helper, GError **error)
{
    int status = 0;
    close(helper->records);
    close(helper->lifeline);
    if (waitpid(helper->process, &status, 0) != helper->process)
        g_set_error(error, TRACE_ERROR, 0, "cannot tell how the Erlang helper ended: %s",
                    g_strerror(errno));
    else if (WIFSIGNALED(status))
        g_set_error(error, TRACE_ERROR, 0, "the Erlang helper was ended by signal %d",
                    WTERMSIG(status));
    else if (WEXITSTATUS(status) == ENDED_WELL)
        return true;
    else if (WEXITSTATUS(status) != FAILED_AND_SAID_SO)
        g_set_error(error, TRACE_ERROR, 0, "the Erlang helper ended unexpectedly, with status %d",
                    WEXITSTATUS(status));
    return false;
}
