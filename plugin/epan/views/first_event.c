/* A recording begins with hundreds of rows that list its processes. Once such a file has loaded,
 * this moves the packet list to the first thing that the program did.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "compat/gui.h"
#include "epan/session.h"
#include "epan/views/view.h"

/* An event among so many frames is on the first screen already. */
#define FRAMES_IN_SIGHT 10

#define RETRY_MILLISECONDS 50

static guint pending; /* the id of the timer, or 0 */

static FrameNumber first_event(const Analysis *analysis)
{
    bool has_listing = false;
    for (FrameNumber frame = 1; frame <= analysis_last_frame(analysis); frame++) {
        if (!analysis_is_about_process(analysis, frame))
            continue;
        TraceAction action = analysis_glance(analysis, frame).action;
        if (!trace_action_is_look(action) && action != ACTION_DESCRIBE_SOCKET)
            return has_listing ? frame : NO_FRAME;
        has_listing = true;
    }
    return NO_FRAME;
}

/* A display filter, and any selection by -g, -J or the user, are left as they are. */
static gboolean go_to_first_event(void *data _U_)
{
    const capture_file *file = compat_open_file();
    if (file && file->read_lock)
        return G_SOURCE_CONTINUE;
    pending = 0;
    if (!file || file->dfilter || !file->current_frame || file->current_frame->num != 1)
        return G_SOURCE_REMOVE;
    FrameNumber frame = first_event(session_analysis());
    if (frame > FRAMES_IN_SIGHT) {
        /* Wireshark 4.0 scrolls no further than it must, so coming from below leaves the row at the
         * top. From 4.4 on it is centred either way. */
        plugin_if_goto_frame(file->count);
        plugin_if_goto_frame(frame);
    }
    return G_SOURCE_REMOVE;
}

static void cancel(void)
{
    g_clear_handle_id(&pending, g_source_remove);
}

/* Wireshark has yet to select the first row, so the rest waits for its event loop. This is called
 * too when a live capture stops. The file is not locked then, and the list stays where it is. */
static void end_first_pass(void)
{
    const capture_file *file = compat_open_file();
    if (file && file->read_lock && session_analysis() && !pending)
        pending = g_timeout_add(RETRY_MILLISECONDS, go_to_first_event, NULL);
}

void first_event_register(void)
{
    register_postseq_cleanup_routine(end_first_pass);
    register_cleanup_routine(cancel);
}
