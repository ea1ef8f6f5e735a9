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
    if (succeeded || capture->stopped)
        return EXIT_SUCCESS;
    return error ? capture_break_off(capture, error->message) : EXIT_FAILURE;
}

const Interface node_interface = { "erltrace-node", "Erlang node", capture_node, live_options };
