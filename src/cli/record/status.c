/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/status.h"

#include "cli/record/triage.h"

#include <string.h>

static void add_ending(GString *text, const RecordSettings *settings)
{
    const char *seconds = settings->values[LIVE_MAX_SECONDS];
    const Awaited *awaited = &settings->awaited;
    const char *joint = " until";
    if (awaited->crash) {
        g_string_append_printf(text, "%s a process crashes", joint);
        joint = " or";
    }
    if (awaited->error) {
        g_string_append_printf(text, "%s an error occurs", joint);
        joint = " or";
    }
    if (awaited->slow_ns)
        g_string_append_printf(text, "%s a request takes over %" G_GINT64_FORMAT " ms", joint,
                               awaited->slow_ns / (NS_PER_SECOND / 1000));
    if (!awaits_anything(awaited) && strcmp(seconds, "none") != 0)
        g_string_append_printf(text, " for up to %s s", seconds);
}

void status_announce(Command *command, const Recording *recording, const RecordSettings *settings)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < recording->stream.nodes->len; i++) {
        const LiveNode *node = live_stream_node(&recording->stream, i);
        if (node->state != NODE_REFUSED)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", node->name);
    }
    add_ending(text, settings);
    command_warn(command, "recording %s. Ctrl-C stops it", text->str);
}

void status_show_progress(Command *command, const Recording *recording)
{
    /* Whatever reads the pipe may be writing to the same terminal, as erltrace show does. */
    if (recording->file.is_pipe)
        return;
    const Window *window = recording->window;
    g_autofree char *size = g_format_size(window ? window_weight(window) : recording->file.written);
    g_autofree char *state = g_strdup_printf(
        "%" G_GUINT64_FORMAT " events, %" G_GUINT64_FORMAT " lost, %s %s", recording->stream.events,
        recording->stream.dropped, size, window ? "held" : "written");
    progress_show(&command->progress, command->name, recording->stream.started_us, state);
}

static void print_next_commands(const char *path, const RecordFile *file)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-./@+";
    g_autofree char *word = path[strspn(path, plain)] ? g_shell_quote(path) : g_strdup(path);
    fprintf(stderr, "Next: erltrace explain %s\n  or: erltrace show %s\n  or: wireshark -C %s %s\n",
            word, word, triage_is_of_elixir(file) ? "Elixir" : "Erlang", word);
}

void status_summarize(Command *command, const Recording *recording, const RecordSettings *settings)
{
    const RecordCounts *counts = &recording->written;
    const char *reason = recording->stop_reason, *path = command->output_path;
    bool is_named = recording->file.path != NULL;
    progress_wipe(&command->progress);

    for (guint i = 0; i < recording->notices->len; i++) {
        const char *notice = recording->notices->pdata[i];
        if (g_strcmp0(notice, reason) != 0)
            fprintf(stderr, "%s\n", notice);
    }
    if (recording->notice_count > recording->notices->len)
        fprintf(stderr, "%" G_GUINT64_FORMAT " more notices are in the file\n",
                recording->notice_count - recording->notices->len);
    if (reason)
        fprintf(stderr, "%s\n", reason);
    if (counts->has_paused)
        fputs("Messages and calls were recorded in bursts, with pauses between (--max-cpu, "
              "--max-size)\n",
              stderr);
    if (recording->watch && settings->awaited.crash)
        fputs("No process crashed\n", stderr);
    if (recording->watch && settings->awaited.error)
        fputs("No error was seen\n", stderr);
    if (recording->watch && settings->awaited.slow_ns)
        fputs("No slow request was seen\n", stderr);
    /* The counts include what did not reach the file. */
    if (recording->file.failure)
        return;

    g_autofree char *size = g_format_size(recording->file.written);
    fprintf(stderr,
            "%s: %" G_GUINT64_FORMAT " events, %" G_GUINT64_FORMAT " lost, %" G_GUINT64_FORMAT
            " records of evidence, %s\n",
            is_named ? path : "standard output", counts->events, counts->dropped, counts->evidence,
            size);
    if (is_named && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        print_next_commands(path, &recording->file);
}
