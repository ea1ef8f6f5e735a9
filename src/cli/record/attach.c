/* Records nodes that are running, through the helper.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/signals.h"
#include "cli/record/status.h"
#include "cli/record/subjects.h"
#include "live/helper.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* After they were asked to finish, the nodes may be silent for so long. */
#define PATIENCE_US (15 * G_USEC_PER_SEC)

/* Returns NULL once the helper has closed the channel, or else why we wait for it no longer. */
static const char *follow(Command *command, Recording *recording, const RecordSettings *settings)
{
    LiveStream *stream = &recording->stream;
    bool has_announced = false, has_asked = false;
    int64_t heard_us = 0;
    for (;;) {
        struct pollfd ready = { stream->channel.input, POLLIN, 0 };
        bool has_input = poll(&ready, 1, LIVE_TICK_MS) > 0;
        if (has_input && !live_stream_read(stream))
            return NULL;
        if (signals_insist() || (signals_ask_to_stop() && !stream->started_us))
            return "interrupted before the last events had come";
        if (signals_ask_to_stop())
            recording_stop(recording, "Stopped at your request");
        if (!has_input && has_asked && g_get_monotonic_time() - heard_us > PATIENCE_US)
            return "the node did not answer when it was asked to finish";

        if (!has_announced && stream->started_us &&
            live_stream_count_nodes(stream, NODE_STARTING) == 0) {
            status_announce(command, recording, settings);
            has_announced = true;
        }
        bool had_asked = has_asked;
        has_asked = recording_tick(recording);
        if (has_input || !had_asked)
            heard_us = g_get_monotonic_time();
        if (has_announced)
            status_show_progress(command, recording);
    }
}

bool record_nodes(Command *command, Recording *recording, const RecordSettings *settings,
                  const char *sources)
{
    LiveHelper helper;
    if (!live_helper_start(&helper, sources, &settings->job, &command->error))
        return false;

    channel_open(&recording->stream.channel, helper.records, helper.lifeline);
    const char *impatience = follow(command, recording, settings);
    /* The agents see the connection close, and undo their work. */
    if (impatience)
        kill(helper.process, SIGKILL);
    g_autoptr(GError) failure = NULL;
    bool succeeded = live_helper_finish(&helper, &recording->stream, &failure);

    const char *cause = impatience ? impatience : failure ? failure->message : NULL;
    if (cause && !recording->stream.started_us)
        command_fail(command, "%s", impatience ? "interrupted before tracing started" : cause);
    recording_end(recording, cause ? cause : "the Erlang helper failed");
    return succeeded || impatience;
}
