/* erltrace-node: runs the Erlang helper, and passes the stream of its recording to Wireshark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"

#include "live/helper.h"
#include "live/stream/stream.h"

#include <stdlib.h>

static void write_entries(Capture *capture, LiveStream *stream)
{
    for (Entry *entry; (entry = live_stream_pop(stream)); g_free(entry))
        capture_record(capture, entry->bytes, entry->size, entry->ns);
}

static void follow(Capture *capture, LiveStream *stream)
{
    while (!capture->stopped) {
        if (capture_wait(capture, stream->channel.input) && !live_stream_read(stream))
            return;
        live_stream_tick(stream);
        write_entries(capture, stream);
    }
}

static int capture_node(Capture *capture, const char *const *values)
{
    g_autoptr(GError) error = NULL;
    g_auto(LiveStream) stream = { 0 };
    LiveJob job;
    LiveHelper helper;
    if (!live_job_parse(&job, SUBJECT_CAPTURE, values, &error) ||
        !live_helper_start(&helper, capture->folder, &job, &error))
        return capture_fail("%s", error->message);
    live_stream_init(&stream, &job);
    channel_open(&stream.channel, helper.records, helper.lifeline);
    follow(capture, &stream);
    bool succeeded = live_helper_finish(&helper, &stream, &error);
    if (capture->stopped)
        return EXIT_SUCCESS;

    live_stream_end(&stream, error ? error->message : "the Erlang helper failed");
    write_entries(capture, &stream);
    if (stream.failure || error)
        return capture_fail("%s", stream.failure ? stream.failure : error->message);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Interface node_interface = { "erltrace-node", "Erlang node", capture_node, live_options };
