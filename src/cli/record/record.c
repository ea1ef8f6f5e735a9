/* erltrace record: traces running nodes, or a VM that a command starts, into one file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/signals.h"
#include "cli/record/status.h"
#include "cli/record/subjects.h"

#include <stdlib.h>

/* They are in share/erltrace beside our own folder, both in the build and once installed. */
static char *find_erlang_sources(Command *command)
{
    g_autofree char *called = g_find_program_in_path(command->program);
    char *real = called ? realpath(called, NULL) : NULL;
    g_autofree char *folder =
        g_canonicalize_filename("../../share/erltrace", real ? real : "/usr/bin/erltrace");
    free(real);
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&folder);
    command_fail(command, "the folder %s is missing; install erltrace again", folder);
    return NULL;
}

static void conclude(Command *command, Recording *recording)
{
    if (recording->started_us)
        status_summarize(command, recording);
    else if (recording->refusal)
        command_fail(command, "%s", recording->refusal);
    record_file_close(&recording->file, command->error ? NULL : &command->error);
}

static int run_nodes(Command *command, Recording *recording, const RecordSettings *settings,
                     const char *sources)
{
    bool succeeded = record_nodes(command, recording, settings, sources);
    conclude(command, recording);
    if (!succeeded || recording->broke_off)
        return STATUS_TROUBLE;
    return settings->until_crash && !recording->met_fault ? STATUS_NO_MATCH : STATUS_OK;
}

static int run_launched(Command *command, Recording *recording, const RecordSettings *settings,
                        const char *sources)
{
    int status = record_launched(command, recording, settings, sources);
    conclude(command, recording);
    /* Trouble of ours must not hide how the command failed. */
    if (status != STATUS_OK && command->error) {
        command_warn(command, "%s", command->error->message);
        g_clear_error(&command->error);
    }
    return status;
}

int run_record(Command *command)
{
    g_auto(RecordSettings) settings = { 0 };
    g_auto(Recording) recording = { 0 };
    g_autofree char *sources = NULL;
    if (!record_settings_parse(&settings, command) || !(sources = find_erlang_sources(command)) ||
        !recording_init(&recording, &settings, command))
        return STATUS_TROUBLE;
    signals_catch();
    return (settings.command ? run_launched : run_nodes)(command, &recording, &settings, sources);
}
