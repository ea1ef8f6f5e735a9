/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/helper.h"

#include "event/source.h"
#include "platform/platform.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The helper's VM is a hidden node that listens on no port, and leaves standard input and output to
 * the helper. */
#define VM_FLAGS                                                                                   \
    "-noinput +B +fnu -hidden -nocookie -dist_listen false -start_epmd false "                     \
    "-kernel logger_level none"

/* The helper's own exit statuses. Any other comes from its VM. */
enum {
    ENDED_WELL = 10,
    FAILED_AND_SAID_SO = 11
};

/* No shell has expanded a name from a dialog. And the VM would take one that starts with - or + for
 * a flag. */
static char *absolute_path(const char *path)
{
    if (g_str_has_prefix(path, "~/"))
        return g_build_filename(g_get_home_dir(), path + 2, NULL);
    g_autofree char *current = g_get_current_dir();
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(current, path, NULL);
}

static bool add_tls_flags(GString *flags, const char *file, GError **error)
{
    g_autofree char *path = absolute_path(file), *quoted = g_shell_quote(path);
    if (access(path, R_OK) != 0) {
        g_set_error(error, TRACE_ERROR, 0, "cannot read the TLS options file %s: %s", path,
                    g_strerror(errno));
        return false;
    }
    g_string_append_printf(flags, " -ssl_dist_optfile %s", quoted);
    return true;
}

/* OTP takes the transport only from the VM's flags, so the helper cannot choose it once it runs. */
static bool add_transport_flags(GString *flags, const char *const *values, GError **error)
{
    const char *port = values[LIVE_DIST_PORT];
    bool ipv6 = *values[LIVE_IPV6], tls = *values[LIVE_TLS_OPTIONS];
    if (*port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, NULL, NULL)) {
        g_set_error(error, TRACE_ERROR, 0,
                    "the distribution port must be a number from 1 to 65535, not \"%s\"", port);
        return false;
    }
    if (*port)
        g_string_append_printf(flags, " -erl_epmd_port %s", port);
    if (ipv6 || tls)
        g_string_append_printf(flags, " -proto_dist %s_%s", ipv6 ? "inet6" : "inet",
                               tls ? "tls" : "tcp");
    return !tls || add_tls_flags(flags, values[LIVE_TLS_OPTIONS], error);
}

/* NULL if an option's value is wrong. */
static GStrv helper_environment(const char *const *values, GError **error)
{
    g_autoptr(GString) flags = g_string_new(VM_FLAGS);
    if (!add_transport_flags(flags, values, error))
        return NULL;
    const char *users = g_getenv("ERL_FLAGS");
    g_string_append_printf(flags, " %s", users ? users : "");
    GStrv environment = g_environ_setenv(g_get_environ(), "ERL_FLAGS", flags->str, true);
    /* If the helper crashed, its crash dump would hold the cookie. */
    return g_environ_setenv(environment, "ERL_CRASH_DUMP_SECONDS", "0", true);
}

/* Adds the words that run an escript, which are to be followed by its path. A release's own runtime
 * is sure to suit its node, but the helper needs a compiler. */
static bool add_runtime(GPtrArray *command, GStrv *environment, const LiveRelease *release,
                        GError **error)
{
    if (release && release->programs && release->has_compiler) {
        live_release_add_runtime(release, command, environment);
        return true;
    }
    char *escript = platform_find_program("escript");
    if (escript)
        g_ptr_array_add(command, escript);
    else
        g_set_error(error, TRACE_ERROR, 0,
                    "tracing a node needs Erlang, but %sescript is not on the PATH. On Debian "
                    "or Ubuntu, install erlang-base. If it is elsewhere, name it with --escript",
                    !release            ? ""
                    : release->programs ? "the release has no compiler application, and "
                                        : "the release has no runtime, and ");
    return escript != NULL;
}

static bool add_named_runtime(GPtrArray *command, const char *escript, GError **error)
{
    char *path = absolute_path(escript);
    g_ptr_array_add(command, path);
    if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_set_error(error, TRACE_ERROR, 0, "%s is no program; --escript names the file escript", path);
    return false;
}

static void leave_process_group(void *unused)
{
    (void)unused;
    setpgid(0, 0);
}

bool live_helper_start(LiveHelper *helper, const char *folder, const LiveJob *job, GError **error)
{
    const char *const *values = job->values;
    g_auto(GStrv) environment = helper_environment(values, error);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    const char *escript = values[LIVE_ESCRIPT];
    if (!environment || !(*escript ? add_named_runtime(command, escript, error)
                                   : add_runtime(command, &environment, job->release, error)))
        return false;
    g_ptr_array_add(command, g_build_filename(folder, "erltrace_helper.escript", NULL));
    g_auto(GStrv) words = live_job_words(job);
    for (char **word = words; *word; word++)
        g_ptr_array_add(command, g_strdup(*word));
    g_ptr_array_add(command, NULL);

    /* Our starter may have set this signal to be ignored, and the helper's status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    return g_spawn_async_with_pipes(
        NULL, (char **)command->pdata, environment, G_SPAWN_DO_NOT_REAP_CHILD, leave_process_group,
        NULL, &helper->process, &helper->lifeline, &helper->records, NULL, error);
}

bool live_helper_finish(LiveHelper *helper, GError **error)
{
    int status = 0;
    close(helper->records);
    close(helper->lifeline);
    if (waitpid(helper->process, &status, 0) != helper->process)
        g_set_error(error, TRACE_ERROR, 0, "cannot tell how the Erlang helper ended: %s",
                    g_strerror(errno));
    else if (WIFSIGNALED(status))
        g_set_error(error, TRACE_ERROR, 0, "the Erlang helper was ended by signal %d",
                    WTERMSIG(status));
    else if (WEXITSTATUS(status) == ENDED_WELL)
        return true;
    else if (WEXITSTATUS(status) != FAILED_AND_SAID_SO)
        g_set_error(error, TRACE_ERROR, 0, "the Erlang helper ended unexpectedly, with status %d",
                    WEXITSTATUS(status));
    return false;
}
