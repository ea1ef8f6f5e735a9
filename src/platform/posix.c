/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "platform/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* For the signal handler to remove. */
static const char *volatile unfinished;

GStrv platform_start_command(char **argv)
{
    setlocale(LC_CTYPE, "");
    /* Passing the file size limit would kill the process. This makes it a write error instead. */
    signal(SIGXFSZ, SIG_IGN);
    return g_strdupv(argv);
}

GStrv platform_expand_wildcards(GStrv paths)
{
    return paths;
}

bool platform_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

size_t platform_terminal_width(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool platform_stays_silent(int descriptor, int milliseconds)
{
    struct pollfd input = { .fd = descriptor, .events = POLLIN };
    return poll(&input, 1, milliseconds) == 0;
}

char *platform_find_program(const char *name)
{
    /* A program that the Finder has started has none of these on its PATH. */
    static const char *const folders[] = {
#ifdef __APPLE__
        "/Applications/Wireshark.app/Contents/MacOS", "/opt/homebrew/bin", "/usr/local/bin",
        "/opt/local/bin",
#endif
        NULL
    };
    char *found = g_find_program_in_path(name);
    for (const char *const *folder = folders; !found && *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        found = g_find_program_in_path(path);
    }
    return found;
}

bool platform_is_root(void)
{
    return getuid() == 0;
}

/* A merge has a file open for each node. The usual limit on that is low, but may be raised. */
int platform_open_to_read(const char *path)
{
    struct rlimit limit;
    int descriptor = g_open(path, O_RDONLY | O_CLOEXEC, 0);
    if (descriptor >= 0 || errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return descriptor;
    limit.rlim_cur = MIN(limit.rlim_max, 2 * limit.rlim_cur);
    setrlimit(RLIMIT_NOFILE, &limit);
    return g_open(path, O_RDONLY | O_CLOEXEC, 0);
}

int platform_open_nameless(GError **error)
{
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("erltrace-XXXXXX", &path, error);
    if (descriptor >= 0)
        g_unlink(path);
    return descriptor;
}

bool platform_file_time(const char *path, gint64 *ns)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
#ifdef __APPLE__
    struct timespec time = status.st_mtimespec;
#else
    struct timespec time = status.st_mtim;
#endif
    gint64 seconds = time.tv_sec, giga = 1000000000;
    *ns = CLAMP(seconds, 0, G_MAXINT64 / giga - 1) * giga + time.tv_nsec;
    return true;
}

static char *identity_of(const struct stat *status)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64)status->st_dev,
                           (guint64)status->st_ino);
}

char *platform_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? identity_of(&status) : NULL;
}

char *platform_stream_identity(FILE *stream)
{
    struct stat status;
    bool is_file = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? identity_of(&status) : NULL;
}

char *platform_real_path(const char *path)
{
    char *real = realpath(path, NULL), *copy = g_strdup(real);
    free(real);
    return copy;
}

static void remove_unfinished(int number)
{
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

int platform_open_unfinished(char *path)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    int descriptor = g_mkstemp_full(path, O_WRONLY, 0600);
    if (descriptor < 0)
        return -1;
    unfinished = path;
    /* A signal that was being ignored, as under nohup, stays ignored. */
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        if (signal(signals[i], remove_unfinished) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    }
    return descriptor;
}

static volatile sig_atomic_t interrupt_delay;

static void note_interrupt(int number)
{
    if (number == SIGALRM || interrupt_delay == 0)
        remove_unfinished(SIGINT);
    alarm((unsigned)interrupt_delay);
    interrupt_delay = 0;
}

void platform_delay_interrupt(unsigned seconds)
{
    struct sigaction action = { .sa_handler = note_interrupt, .sa_flags = SA_RESTART }, before;
    sigemptyset(&action.sa_mask);
    interrupt_delay = (sig_atomic_t)seconds;
    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGALRM, &action, NULL);
    }
}

void platform_keep_on_interrupt(void)
{
    unfinished = NULL;
}
