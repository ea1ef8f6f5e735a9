/* erltrace-node: runs the Erlang helper, which attaches to a node and writes trace records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPTION_COUNT 8

static int capture_node(Capture *capture, const char *const *values)
{
    g_autofree char *escript = g_find_program_in_path("escript");
    g_autofree char *helper = g_build_filename(capture->folder, "erltrace_helper.escript", NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "ERL_CRASH_DUMP_SECONDS", "0",
                                                 true); /* a dump would hold the cookie */
    g_autoptr(GError) error = NULL;
    const char *command[2 + OPTION_COUNT + 1] = { escript, helper };
    int lifeline, records, status;
    GPid child;
    if (!escript)
        return capture_fail("erltrace-node needs Erlang, but escript is not on the PATH. On Debian "
                            "or Ubuntu, install erlang-base");
    for (size_t i = 0; i < OPTION_COUNT; i++)
        command[2 + i] = values[i];
    /* The helper ends when its input closes, which happens however this program ends. */
    if (!g_spawn_async_with_pipes(NULL, (char **)command, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                  NULL, NULL, &child, &lifeline, &records, NULL, &error))
        return capture_fail("%s", error->message);
    capture_relay(capture, records);
    close(records);
    close(lifeline);
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        return capture_fail("the Erlang helper was ended by signal %d", WTERMSIG(status));
    return capture->stopped || status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Interface node_interface = {
    "erltrace-node",
    "Erlang node",
    capture_node,
    {
        { "node", "Node", "string", NULL, "The node's full name, such as app@host" },
        { "cookie-file", "Cookie file", "fileselect", "~/.erlang.cookie",
          "A file that holds the node's cookie" },
        { "processes", "Processes", "string", "all",
          "all, new, registered names or pids, with commas between" },
        { "events", "Events", "string", "send,receive,procs,call,return",
          "Any of send, receive, procs, call, return, gc, running, and children to trace what the "
          "processes spawn" },
        { "functions", "Functions", "string", "",
          "m, m:f, m:f/1 or MyApp.Worker.run/2, with commas between" },
        { "max-events", "Stop after events", "unsigned", "100000",
          "Tracing stops after this many events" },
        { "max-seconds", "Stop after seconds", "unsigned", "60", "Tracing stops after this long" },
        { "max-rate", "Stop above events a second", "unsigned", "10000",
          "Tracing stops when one second has more events" },
    },
};
