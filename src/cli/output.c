/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/output.h"

#include "event/source.h"
#include "platform/platform.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define BUFFER_SIZE (1 << 18)

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static char *identity_of(const char *path, FILE *standard)
{
    if (is_standard(path))
        return platform_stream_identity(standard);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? platform_identity(path) : NULL;
}

bool output_is_file(const char *output_path, const char *input_path)
{
    g_autofree char *output = identity_of(output_path, stdout);
    g_autofree char *input = identity_of(input_path, stdin);
    return output && input && strcmp(output, input) == 0;
}

static FILE *open_temporary(Output *output, const GPtrArray *inputs)
{
    /* If the path is a symbolic link, the file that it points to is the one to replace. Renaming
     * would otherwise replace the link itself. */
    char *target = platform_real_path(output->path);
    if (target) {
        g_free(output->path);
        output->path = target;
    }
    g_autofree char *folder = g_path_get_dirname(output->path);
    output->temporary = g_build_filename(folder, ".erltrace-XXXXXX", NULL);
    int descriptor = platform_open_unfinished(output->temporary);
    if (descriptor < 0) {
        g_clear_pointer(&output->temporary, g_free);
        return NULL;
    }
    platform_set_access(descriptor, output->path, inputs);
    return fdopen(descriptor, "wb");
}

bool output_open(Output *output, const char *path, const GPtrArray *inputs, GError **error)
{
    static char buffer[BUFFER_SIZE];
    *output = (Output){ .stream = stdout };
    if (!is_standard(path) && strcmp(path, "/dev/stdout") != 0) {
        output->path = g_strdup(path);
        bool special =
            g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR);
        output->stream = special ? g_fopen(path, "wb") : open_temporary(output, inputs);
    }
    if (!output->stream) {
        g_set_error(error, TRACE_ERROR, 0, "%s: %s", path, g_strerror(errno));
        return false;
    }
    g_autofree char *identity = platform_stream_identity(output->stream);
    output->is_file = identity != NULL;
    output->is_terminal = platform_is_terminal(output->stream);
    setvbuf(output->stream, buffer, _IOFBF, sizeof buffer);
    return true;
}

void output_flush(Output *output)
{
    if (!output->failure && fflush(output->stream) != 0)
        output->failure = errno;
}

void output_write(Output *output, const void *bytes, size_t size)
{
    if (!output->failure && fwrite(bytes, 1, size, output->stream) != size)
        output->failure = errno;
    output->written += size;
    if (output->is_terminal)
        output_flush(output);
}

void output_close(Output *output, bool keep, GError **error)
{
    if (output->stream && fclose(output->stream) != 0 && !output->failure)
        output->failure = errno;
    if (output->temporary && keep && !output->failure &&
        g_rename(output->temporary, output->path) != 0)
        output->failure = errno;
    if (output->temporary && (!keep || output->failure))
        g_unlink(output->temporary);
    if (output->failure)
        g_set_error(error, TRACE_ERROR, 0,
                    "%s: cannot write, before offset %" G_GUINT64_FORMAT ": %s",
                    output->path ? output->path : "standard output", output->written,
                    g_strerror(output->failure));
    platform_keep_on_interrupt();
    g_free(output->temporary);
    g_free(output->path);
    *output = (Output){ 0 };
}
