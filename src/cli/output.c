/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/output.h"

#include "cli/permissions.h"
#include "event/source.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE (1 << 18)

/* The temporary file while it exists, for the signal handler to remove. */
static char *volatile unfinished;

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static bool stat_regular(const char *path, int standard, struct stat *status)
{
    return (is_standard(path) ? fstat(standard, status) : stat(path, status)) == 0 &&
           S_ISREG(status->st_mode);
}

bool output_is_file(const char *output_path, const char *input_path)
{
    struct stat output, input;
    return stat_regular(output_path, STDOUT_FILENO, &output) &&
           stat_regular(input_path, STDIN_FILENO, &input) && output.st_dev == input.st_dev &&
           output.st_ino == input.st_ino;
}

static void remove_unfinished(int number)
{
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

/* A file that is replaced keeps its mode, and a new one gets the usual, as far as the inputs allow.
 */
static void set_mode(const Output *output, int descriptor, const char *folder,
                     const GPtrArray *inputs)
{
    struct stat existing, made;
    mode_t mask = umask(0);
    umask(mask);
    mode_t wanted = (stat(output->path, &existing) == 0 ? existing.st_mode & 0777 : 0666) & ~mask;
    if (fstat(descriptor, &made) == 0)
        fchmod(descriptor, wanted & (mode_t)permissions_allowed(inputs, folder, made.st_gid));
}

static FILE *open_temporary(Output *output, const GPtrArray *inputs)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    /* If the path is a symbolic link, the file that it points to is the one to replace. Renaming
     * would otherwise replace the link itself. */
    char *target = realpath(output->path, NULL);
    if (target) {
        g_free(output->path);
        output->path = g_strdup(target);
        free(target);
    }
    g_autofree char *folder = g_path_get_dirname(output->path);
    output->temporary = g_build_filename(folder, ".erltrace-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(output->temporary, O_WRONLY, 0600);
    if (descriptor < 0)
        return NULL;
    set_mode(output, descriptor, folder, inputs);
    unfinished = output->temporary;
    /* A signal that was being ignored, as under nohup, stays ignored. */
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        if (signal(signals[i], remove_unfinished) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    }
    return fdopen(descriptor, "wb");
}

bool output_open(Output *output, const char *path, const GPtrArray *inputs, GError **error)
{
    static char buffer[BUFFER_SIZE];
    /* Passing the file size limit would kill the process. This makes it a write error instead. */
    signal(SIGXFSZ, SIG_IGN);
    *output = (Output){ .stream = stdout };
    if (!is_standard(path) && strcmp(path, "/dev/stdout") != 0) {
        output->path = g_strdup(path);
        bool special =
            g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR);
        output->stream = special ? g_fopen(path, "wb") : open_temporary(output, inputs);
    }
    if (output->stream)
        setvbuf(output->stream, buffer, _IOFBF, sizeof buffer);
    else
        g_set_error(error, TRACE_ERROR, 0, "%s: %s", path, g_strerror(errno));
    return output->stream != NULL;
}

void output_write(Output *output, const void *bytes, size_t size)
{
    if (!output->failure && fwrite(bytes, 1, size, output->stream) != size)
        output->failure = errno;
    output->written += size;
}

void output_close(Output *output, bool keep, GError **error)
{
    if (output->stream && fclose(output->stream) != 0 && !output->failure)
        output->failure = errno;
    if (unfinished && keep && !output->failure && g_rename(output->temporary, output->path) != 0)
        output->failure = errno;
    if (unfinished && (!keep || output->failure))
        g_unlink(output->temporary);
    if (output->failure)
        g_set_error(error, TRACE_ERROR, 0,
                    "%s: cannot write, before offset %" G_GUINT64_FORMAT ": %s",
                    output->path ? output->path : "standard output", output->written,
                    g_strerror(output->failure));
    unfinished = NULL;
    g_free(output->temporary);
    g_free(output->path);
    *output = (Output){ 0 };
}
