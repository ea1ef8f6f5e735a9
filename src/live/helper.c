/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/helper.h"

#include "event/source.h"
#include "live/helper_flags.h"
#include "platform/platform.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* An atom has no more characters. */
#define LONGEST_COOKIE 255

/* The helper's own exit statuses. Any other comes from its VM. */
enum {
    ENDED_WELL = 10,
    FAILED_AND_SAID_SO = 11
};

/* All that the helper is started with. */
typedef struct {
    ErlFlags *inherited; /* those of the user's variables */
    ReleaseNode *node;   /* NULL without a release */
    ErlFlags *flags;
    GPtrArray *command;
    GStrv environment;
    char *folder; /* its working folder, or NULL for ours */
} Start;

static void start_clear(Start *start)
{
    g_ptr_array_unref(start->inherited);
    g_clear_pointer(&start->node, release_node_free);
    g_clear_pointer(&start->flags, g_ptr_array_unref);
    g_ptr_array_unref(start->command);
    g_strfreev(start->environment);
    g_free(start->folder);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Start, start_clear)

/* A VM has -epmd_port if it was started with ERL_EPMD_PORT. */
static void take_epmd_port(Start *start)
{
    const char *port = erl_flags_value(start->node->flags, "-epmd_port");
    if (port)
        start->environment =
            g_environ_setenv(start->environment, "ERL_EPMD_PORT", port, start->node->is_wanted);
    else if (start->node->is_wanted)
        start->environment = g_environ_unsetenv(start->environment, "ERL_EPMD_PORT");
}

static bool find_node(Start *start, const LiveJob *job, GError **error)
{
    const char *names = job->values[LIVE_NODE];
    g_autofree char *first = g_strndup(names, strcspn(names, ","));
    start->node = release_node_find(job->release, first, !*job->values[LIVE_COOKIE_FILE], error);
    if (start->node)
        take_epmd_port(start);
    return start->node != NULL;
}

/* Adds the words that run an escript, which are to be followed by its path. A release's own runtime
 * is sure to suit its node, but the helper needs a compiler. */
static bool add_runtime(Start *start, const LiveRelease *release, GError **error)
{
    if (release && release->programs && release->has_compiler) {
        live_release_add_runtime(release, start->command, &start->environment);
        return true;
    }
    char *escript = platform_find_program("escript");
    if (escript)
        g_ptr_array_add(start->command, escript);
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
    char *path = helper_flags_path(escript);
    g_ptr_array_add(command, path);
    if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_set_error(error, TRACE_ERROR, 0, "%s is no program; --escript names the file escript", path);
    return false;
}

/* The release's node stands in for the options that the user has left empty. It also completes a
 * name without a host. */
static void add_job(Start *start, const LiveJob *asked)
{
    const char *values[LIVE_MOST_OPTIONS];
    memcpy(values, asked->values, sizeof values);
    LiveJob job = *asked;
    job.values = values;

    const ReleaseNode *node = start->node;
    bool takes_name =
        node && node->name &&
        (!*values[LIVE_NODE] || (node->is_wanted && !strpbrk(values[LIVE_NODE], "@,")));
    if (takes_name)
        values[LIVE_NODE] = node->name;
    const char *file = values[LIVE_COOKIE_FILE];
    g_autofree char *path = *file && *file != '~' ? helper_flags_path(file) : g_strdup(file);
    values[LIVE_COOKIE_FILE] = !*path && node && node->cookie_file ? node->cookie_file : path;

    g_auto(GStrv) words = live_job_words(&job);
    for (char **word = words; *word; word++)
        g_ptr_array_add(start->command, g_strdup(*word));
    const char *naming = !takes_name ? "" : node->has_long_name ? "name" : "sname";
    g_ptr_array_add(start->command, g_strconcat("naming=", naming, NULL));
}

static bool prepare(Start *start, const char *folder, const LiveJob *job, GError **error)
{
    const char *escript = job->values[LIVE_ESCRIPT];
    if (job->release && !find_node(start, job, error))
        return false;
    start->flags =
        helper_flags_new(job->values, start->inherited, start->node, &start->folder, error);
    if (!start->flags || !(*escript ? add_named_runtime(start->command, escript, error)
                                    : add_runtime(start, job->release, error)))
        return false;
    if (job->release)
        live_release_add_libraries(job->release, start->flags);

    g_autofree char *script = g_build_filename(folder, "erltrace_helper.escript", NULL);
    g_ptr_array_add(start->command, helper_flags_path(script));
    add_job(start, job);
    g_ptr_array_add(start->command, NULL);
    start->environment = helper_flags_export(start->flags, start->environment);
    /* The user's options for the compiler could make it refuse our sources, or print. */
    start->environment = g_environ_unsetenv(start->environment, "ERL_COMPILER_OPTIONS");
    /* If the helper crashed, its crash dump would hold the cookie. */
    start->environment = g_environ_setenv(start->environment, "ERL_CRASH_DUMP_SECONDS", "0", true);
    return true;
}

/* A cookie from a VM's flags goes through the pipe, where nobody else can see it. That packet comes
 * before the channel's, and is empty if there is none. */
static void send_cookie(const Start *start, int lifeline)
{
    const char *cookie = start->node && start->node->cookie ? start->node->cookie
                                                            : erl_flags_cookie(start->inherited);
    size_t size = cookie && strlen(cookie) <= LONGEST_COOKIE ? strlen(cookie) : 0;
    channel_send_opening(lifeline, cookie, size);
}

static void leave_process_group(void *unused)
{
    (void)unused;
    setpgid(0, 0);
}

bool live_helper_start(LiveHelper *helper, const char *folder, const LiveJob *job, GError **error)
{
    g_auto(Start) start = { .inherited = erl_flags_inherited(),
                            .command = g_ptr_array_new_with_free_func(g_free),
                            .environment = g_get_environ() };
    if (!prepare(&start, folder, job, error))
        return false;

    /* Our starter may have set this signal to be ignored, and the helper's status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    if (!g_spawn_async_with_pipes(start.folder, (char **)start.command->pdata, start.environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD, leave_process_group, NULL,
                                  &helper->process, &helper->lifeline, &helper->records, NULL,
                                  error))
        return false;
    send_cookie(&start, helper->lifeline);
    return true;
}

bool live_helper_finish(LiveHelper *helper, const LiveStream *stream, GError **error)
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
    else if (WEXITSTATUS(status) == ENDED_WELL && !stream->started_us && !stream->failure)
        g_set_error(error, TRACE_ERROR, 0,
                    "nothing was recorded: the Erlang helper's VM printed something else. Check "
                    "any script or module that you have given it");
    else if (WEXITSTATUS(status) == ENDED_WELL)
        return true;
    else if (WEXITSTATUS(status) != FAILED_AND_SAID_SO)
        g_set_error(error, TRACE_ERROR, 0, "the Erlang helper ended unexpectedly, with status %d",
                    WEXITSTATUS(status));
    return false;
}
