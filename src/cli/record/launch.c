/* Runs a command, and records the Erlang VMs that it starts. door.h says how they come to us, and
 * vms.h which of them the file holds.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/door.h"
#include "cli/record/signals.h"
#include "cli/record/subjects.h"
#include "cli/record/vms.h"
#include "event/coverage/notice.h"

#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A shell's exit status for a command that a signal ended is this plus the signal's number. */
#define SIGNAL_STATUS 128

typedef struct {
    const RecordSettings *settings;
    Recording *recording;
    Door door;
    Vms vms;
    pid_t process;   /* the command; 0 once it has ended */
    int status;      /* the command's, from then on */
    bool has_failed; /* that status is a failure */
    char *ending;    /* the sentence that tells that status */
} Launch;

static bool start_command(Launch *launch, Command *command)
{
    char **words = launch->settings->command;
    g_auto(GStrv) environment = door_environment(&launch->door);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* What the command prints must not end up inside the trace. */
    if (!launch->recording->file.path)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int failure = posix_spawnp(&launch->process, words[0], &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    return !failure || command_fail(command, "cannot run %s: %s", words[0], g_strerror(failure));
}

/* The command decides what a signal means. We stay to record that. */
static void look_after_command(Launch *launch)
{
    int status, number = signals_take_sent();
    if (number)
        kill(launch->process, number);
    if (waitpid(launch->process, &status, WNOHANG) != launch->process)
        return;
    launch->process = 0;
    launch->status = WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
    /* A command that dies of the signal by which the user stops it has not failed. */
    launch->has_failed =
        launch->status != 0 && !(launch->status > SIGNAL_STATUS && signals_ask_to_stop());
    const char *words =
        launch->has_failed ? trace_notice_words(NOTICE_FAILED_COMMAND) : "The command ended ";
    launch->ending = g_strdup_printf("%swith status %d", words, launch->status);
    vms_stop(&launch->vms, launch->ending);
}

static void follow(Launch *launch)
{
    while (launch->process || launch->vms.running->len > 0) {
        g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(struct pollfd));
        struct pollfd door = { launch->process ? launch->door.listener : -1, POLLIN, 0 };
        g_array_append_val(inputs, door);
        vms_list_inputs(&launch->vms, inputs);
        struct pollfd *ready = &g_array_index(inputs, struct pollfd, 0);
        poll(ready, inputs->len, LIVE_TICK_MS);

        vms_serve(&launch->vms, ready + 1, launch->process != 0);
        int descriptor = ready->revents ? accept(ready->fd, NULL, NULL) : -1;
        if (descriptor >= 0)
            vms_accept(&launch->vms, descriptor, launch->process);
        if (launch->process)
            look_after_command(launch);
    }
}

/* Whether the user has named processes, which exist only once the boot script has started them. */
static bool names_processes(const RecordSettings *settings)
{
    char *const *values = settings->values;
    const char *processes = values[LIVE_PROCESSES];
    return *values[LIVE_APP] || *values[LIVE_SUPERVISOR] ||
           (*processes && !g_str_equal(processes, "all") && !g_str_equal(processes, "new"));
}

static void explain_absence(const Launch *launch, Command *command)
{
    command_fail(command,
                 "nothing was recorded: %s started no Erlang VM that reached us. A VM does not if "
                 "it fails before its kernel is up, is left starting in the background, does not "
                 "get ERL_AFLAGS, or cannot see %s",
                 launch->settings->command[0], launch->door.folder);
}

static void explain_vms(const Launch *launch, int kept, Command *command)
{
    const RecordSettings *settings = launch->settings;
    const LiveStream *stream = &launch->recording->stream;
    const char *name = settings->command[0];
    int count = launch->vms.count;
    bool names_anything = launch->door.is_late || *settings->values[LIVE_FUNCTIONS];
    if (count == 0)
        explain_absence(launch, command);
    else if (count < settings->vm)
        command_fail(command, "nothing was recorded: --vm is %d, but %s started only %d",
                     settings->vm, name, count);
    else if (!stream->started_us && stream->failure)
        command_fail(
            command, "%s%s", stream->failure,
            names_anything
                ? ". Names are looked up as the VM starts, before the command has run "
                  "anything; ERL_LIBS can show it compiled modules, such as _build/test/lib"
                : "");
    else if (!stream->started_us)
        command_fail(command, "nothing was recorded: the VM ended before tracing started");
    else if (count > 1)
        command_warn(command,
                     "%s started %d Erlang VMs, and number %d was recorded; --vm picks another",
                     name, count, kept);
    if (launch->door.is_late && (launch->has_failed || command->error))
        command_warn(command, "with --app, --supervisor or --processes, tracing starts only when "
                              "the VM has booted; leave those out to record its boot");
}

int record_launched(Command *command, Recording *recording, const RecordSettings *settings,
                    const char *sources)
{
    Launch launch = { .settings = settings, .recording = recording };
    if (door_open(&launch.door, sources, names_processes(settings), command) &&
        start_command(&launch, command)) {
        launch.vms = vms_new(recording, settings, sources, command->output_path);
        follow(&launch);
        int kept = vms_finish(&launch.vms);
        recording_stop(recording, launch.ending);
        /* A VM that halts with an error leaves no event, so the status may be the only sign. */
        if (launch.has_failed)
            recording_add_postscript(recording, launch.ending);
        explain_vms(&launch, kept, command);
    }
    door_close(&launch.door);
    g_free(launch.ending);
    return launch.status;
}
