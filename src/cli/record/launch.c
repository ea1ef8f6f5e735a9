/* Runs a command, and records one of the Erlang VMs that it starts. A flag in ERL_AFLAGS makes each
 * evaluate erltrace_boot.script before the command's own code. That connects to a socket in a
 * folder that only we can enter, so the VM needs no distribution.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/signals.h"
#include "cli/record/subjects.h"
#include "cli/record/sweeper.h"
#include "etf/writer.h"
#include "event/coverage/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* A shell's exit status for a command that a signal ended is this plus the signal's number. */
#define SIGNAL_STATUS 128

/* A VM that outlives the command is asked to finish, and may then be silent for so long. */
#define PATIENCE_US (15 * G_USEC_PER_SEC)

typedef struct {
    const RecordSettings *settings;
    Recording *recording;
    char *folder;
    int sweeper; /* of that folder */
    struct sockaddr_un address;
    int listener;
    int vms;            /* how many have connected */
    Channel *channel;   /* to the one that is recorded; it is open only for that time */
    bool has_asked;     /* that VM has been asked to finish */
    bool was_cut_short; /* it was asked while the command was still running */
    bool was_outlived;  /* the file says that the command went on without that VM's recording */
    pid_t process;      /* the command; 0 once it has ended */
    int status;         /* the command's, from then on */
    bool has_failed;    /* that status is a failure */
    char *ending;       /* the sentence that tells that status */
} Launch;

static bool listen_privately(Launch *launch, Command *command)
{
    /* A socket's path has room for only about a hundred bytes. */
    size_t room = sizeof launch->address.sun_path;
    const char *parent = strlen(g_get_tmp_dir()) < room / 2 ? g_get_tmp_dir() : "/tmp";
    g_autofree char *folder = g_build_filename(parent, "erltrace-XXXXXX", NULL);
    if (!g_mkdtemp(folder))
        return command_fail(command, "cannot make a folder in %s: %s", parent, g_strerror(errno));
    launch->folder = g_steal_pointer(&folder);
    launch->sweeper = sweeper_start(launch->folder);
    launch->address.sun_family = AF_UNIX;
    g_snprintf(launch->address.sun_path, room, "%s/socket", launch->folder);
    launch->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (launch->listener < 0 || fcntl(launch->listener, F_SETFD, FD_CLOEXEC) != 0 ||
        bind(launch->listener, (struct sockaddr *)&launch->address, sizeof launch->address) != 0 ||
        listen(launch->listener, SOMAXCONN) != 0)
        return command_fail(command, "cannot listen on %s: %s", launch->address.sun_path,
                            g_strerror(errno));
    return true;
}

/* A path is written as a binary of numbers, which no script or VM on the way will split or
 * unquote. */
static void add_path(GString *expression, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_string_append(expression, "<<");
    for (const char *at = absolute; *at; at++)
        g_string_append_printf(expression, "%s%u", at == absolute ? "" : ",", (unsigned char)*at);
    g_string_append(expression, ">>");
}

/* The script removes this flag again, and knows it by its start. */
static GStrv environment_with_flag(const Launch *launch, const char *sources)
{
    g_autofree char *script = g_build_filename(sources, "erltrace_boot.script", NULL);
    g_autoptr(GString) flags = g_string_new("-eval catch((element(2,file:script(");
    add_path(flags, script);
    g_string_append(flags, ")))(");
    add_path(flags, sources);
    g_string_append_c(flags, ',');
    add_path(flags, launch->address.sun_path);
    g_string_append(flags, "))");
    const char *users = g_getenv("ERL_AFLAGS");
    if (users)
        g_string_append_printf(flags, " %s", users);
    return g_environ_setenv(g_get_environ(), "ERL_AFLAGS", flags->str, true);
}

static bool start_command(Launch *launch, Command *command, const char *sources)
{
    char **words = launch->settings->command;
    g_auto(GStrv) environment = environment_with_flag(launch, sources);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* What the command prints must not end up inside the trace. */
    if (!launch->recording->file.path)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int failure = posix_spawnp(&launch->process, words[0], &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    return !failure || command_fail(command, "cannot run %s: %s", words[0], g_strerror(failure));
}

/* Both sides put a 32-bit size before each packet. If this fails, the channel's end will show it.
 */
static bool send_packet(int descriptor, const GString *content)
{
    g_autoptr(GByteArray) packet = g_byte_array_new();
    etf_write_u32(packet, (uint32_t)content->len);
    g_byte_array_append(packet, (const uint8_t *)content->str, (guint)content->len);
    return write(descriptor, packet->data, packet->len) == (ssize_t)packet->len;
}

/* VMs without a name all have the same pids, so one file can hold only one of them. */
static void accept_vm(Launch *launch)
{
    int descriptor = accept(launch->listener, NULL, NULL);
    if (descriptor < 0)
        return;
    if (++launch->vms != launch->settings->vm) {
        close(descriptor);
        return;
    }
    g_autoptr(GString) options = g_string_new(NULL);
    g_auto(GStrv) words = live_job_words(&launch->settings->job);
    for (char **word = words; *word; word++)
        g_string_append_len(options, *word, (gssize)strlen(*word) + 1);
    send_packet(descriptor, options);
    channel_open(launch->channel, descriptor, descriptor);
}

static void hang_up(Launch *launch, const char *cause)
{
    close(launch->channel->input);
    launch->channel->input = launch->channel->output = -1;
    recording_end(launch->recording, cause);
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
    recording_stop(launch->recording, launch->ending);
}

/* What the command does after its recording has ended is not seen, and nor is any other VM of it.
 * A user who has picked a VM knows of the others. */
static bool is_outlived(const Launch *launch)
{
    return launch->recording->stream.started_us && launch->channel->input < 0 &&
           (launch->recording->stream.limit || launch->was_cut_short ||
            (launch->vms > 1 && !launch->settings->has_chosen_vm));
}

static void follow(Launch *launch)
{
    int64_t heard_us = 0;
    while (launch->process || launch->channel->input >= 0) {
        struct pollfd ready[] = { { launch->listener, POLLIN, 0 },
                                  { launch->channel->input, POLLIN, 0 } };
        poll(ready, G_N_ELEMENTS(ready), LIVE_TICK_MS);
        if (ready[0].revents)
            accept_vm(launch);
        if (ready[1].revents && !live_stream_read(&launch->recording->stream))
            hang_up(launch, "the VM ended abruptly, so its last events may be missing");
        else if (!ready[1].revents && !launch->process &&
                 g_get_monotonic_time() - heard_us > PATIENCE_US)
            hang_up(launch, "the VM did not answer when it was asked to finish");

        if (recording_tick(launch->recording) && launch->channel->input >= 0 &&
            !launch->has_asked) {
            launch->has_asked = true;
            launch->was_cut_short = launch->process != 0;
        }
        if (!launch->was_outlived && is_outlived(launch)) {
            launch->was_outlived = true;
            recording_add_postscript(launch->recording, trace_notice_words(NOTICE_OUTLIVED));
        }
        if (ready[1].revents || launch->process)
            heard_us = g_get_monotonic_time();
        if (launch->process)
            look_after_command(launch);
    }
}

static bool names_anything(const RecordSettings *settings)
{
    char *const *values = settings->values;
    return *values[LIVE_FUNCTIONS] || *values[LIVE_PROCESSES] || *values[LIVE_APP] ||
           *values[LIVE_SUPERVISOR];
}

static void explain_vms(const Launch *launch, Command *command)
{
    const char *name = launch->settings->command[0];
    if (launch->vms == 0)
        command_fail(command,
                     "nothing was recorded: %s started no Erlang VM, or did not pass ERL_AFLAGS on "
                     "to it",
                     name);
    else if (launch->vms < launch->settings->vm)
        command_fail(command, "nothing was recorded: --vm is %d, but %s started only %d",
                     launch->settings->vm, name, launch->vms);
    else if (!launch->recording->stream.started_us && launch->recording->stream.failure)
        command_fail(
            command, "%s%s", launch->recording->stream.failure,
            names_anything(launch->settings)
                ? ". Names are looked up as the VM starts, before the command has run "
                  "anything; ERL_LIBS can show it compiled modules, such as _build/test/lib"
                : "");
    else if (!launch->recording->stream.started_us)
        command_fail(command, "nothing was recorded: the VM ended before tracing started, or lacks "
                              "OTP's compiler application, or is older than OTP 25");
    else if (launch->vms > 1)
        command_warn(command,
                     "%s started %d Erlang VMs, and number %d was recorded; --vm picks another",
                     name, launch->vms, launch->settings->vm);
}

int record_launched(Command *command, Recording *recording, const RecordSettings *settings,
                    const char *sources)
{
    Launch launch = { settings, recording, .listener = -1, .channel = &recording->stream.channel };
    if (listen_privately(&launch, command) && start_command(&launch, command, sources)) {
        follow(&launch);
        /* A VM that halts with an error leaves no event, so the status may be the only sign. */
        if (launch.has_failed)
            recording_add_postscript(recording, launch.ending);
        explain_vms(&launch, command);
    }
    if (launch.listener >= 0)
        close(launch.listener);
    if (launch.folder) {
        unlink(launch.address.sun_path);
        rmdir(launch.folder);
        sweeper_dismiss(launch.sweeper);
    }
    g_free(launch.folder);
    g_free(launch.ending);
    return launch.status;
}
