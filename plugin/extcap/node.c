/* erltrace-node: runs the Erlang helper, which attaches to a node and writes trace records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"

#include "live/helper.h"

#include <stdlib.h>

static int capture_node(Capture *capture, const char *const *values)
{
    g_autoptr(GError) error = NULL;
    LiveHelper helper;
    if (!live_helper_start(&helper, capture->folder, values, &error))
        return capture_fail("%s", error->message);
    capture_relay(capture, helper.records);
    bool succeeded = live_helper_finish(&helper, &error);
    if (error)
        return capture_fail("%s", error->message);
    return succeeded || capture->stopped ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The values of the options become the helper's arguments, so their order matters. */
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
