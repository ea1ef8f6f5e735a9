/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/file.h"

#include "cli/record/signals.h"
#include "event/source.h"
#include "platform/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FLUSH_SIZE (1 << 18)
#define OWNER_ONLY 0600

/* Returns 0, or the errno of a failure. */
static int write_all(int descriptor, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(descriptor, bytes + done, size - done);
        if (put < 0 && errno != EINTR)
            return errno;
        done += (size_t)MAX(put, 0);
        /* A reader that has stalled must not keep the user from stopping us. */
        if (done < size && signals_insist())
            return EINTR;
    }
    return 0;
}

/* A new file, and not the old one with a new mode, since someone may have that open already.
 * Without `replace` it gets no name. It starts with `content`, unless that is NULL. */
static int make_file(const char *path, bool replace, GBytes *content)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(folder, ".erltrace-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, OWNER_ONLY);
    if (descriptor < 0)
        return -1;
    int failure =
        content ? write_all(descriptor, g_bytes_get_data(content, NULL), g_bytes_get_size(content))
                : 0;
    if (!failure && replace && rename(temporary, path) != 0)
        failure = errno;
    if (failure || !replace)
        unlink(temporary);
    if (failure)
        close(descriptor);
    errno = failure;
    return failure ? -1 : descriptor;
}

static bool open_named(RecordFile *file, const char *path)
{
    struct stat status;
    /* Through a symbolic link, it is the file at its end that is replaced. */
    char *target = platform_real_path(path);
    file->path = target ? target : g_strdup(path);
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        int trial = make_file(file->path, false, NULL);
        return trial >= 0 && close(trial) == 0;
    }
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return file->descriptor >= 0;
}

bool record_file_open(RecordFile *file, const char *path, GError **error)
{
    struct stat status;
    *file = (RecordFile){ .descriptor = -1, .pending = g_byte_array_new() };
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        file->descriptor = STDOUT_FILENO;
        if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode))
            fchmod(STDOUT_FILENO, OWNER_ONLY);
    } else if (!open_named(file, path)) {
        g_set_error(error, TRACE_ERROR, 0, "%s: %s", path, g_strerror(errno));
        return false;
    }
    file->is_stream = file->descriptor >= 0;
    file->is_pipe = file->is_stream && lseek(file->descriptor, 0, SEEK_CUR) < 0;
    if (file->is_stream && isatty(file->descriptor)) {
        g_set_error(error, TRACE_ERROR, 0, "a trace is not for a terminal; give -o FILE or a pipe");
        return false;
    }
    return true;
}

void record_file_add(RecordFile *file, const uint8_t *records, size_t size)
{
    g_byte_array_append(file->pending, records, (guint)size);
    if (file->pending->len >= FLUSH_SIZE)
        record_file_flush(file);
}

/* Returns 0, or the errno of a failure. */
static int write_pending(RecordFile *file)
{
    if (file->descriptor < 0 &&
        (file->descriptor = make_file(file->path, !file->is_hidden, NULL)) < 0)
        return errno;
    int failure = write_all(file->descriptor, file->pending->data, file->pending->len);
    file->written += failure ? 0 : file->pending->len;
    return failure;
}

void record_file_flush(RecordFile *file)
{
    if (!file->failure && file->pending->len > 0) {
        file->failure = write_pending(file);
        /* dbg fails on a file that ends inside a record. If this fails too, erltrace still copes.
         */
        if (file->failure && file->path && ftruncate(file->descriptor, (off_t)file->written) != 0)
            errno = 0;
    }
    g_byte_array_set_size(file->pending, 0);
}

GBytes *record_file_read(const RecordFile *file)
{
    if (file->is_stream || file->failure || file->written == 0)
        return NULL;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file->descriptor, false, NULL);
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

/* A file that has lost its name cannot get one again, so it is copied. */
void record_file_set_hidden(RecordFile *file, bool is_hidden)
{
    struct stat status;
    file->is_hidden = is_hidden;
    if (is_hidden || file->is_stream || file->failure || file->descriptor < 0 ||
        (fstat(file->descriptor, &status) == 0 && status.st_nlink > 0))
        return;
    g_autoptr(GBytes) content = record_file_read(file);
    int copy = content ? make_file(file->path, true, content) : -1;
    if (copy < 0) {
        file->failure = errno ? errno : EIO;
        return;
    }
    close(file->descriptor);
    file->descriptor = copy;
}

bool record_file_close(RecordFile *file, GError **error)
{
    record_file_flush(file);
    if (file->path && file->descriptor >= 0 && close(file->descriptor) != 0 && !file->failure)
        file->failure = errno;
    bool is_sound = file->failure == 0 || file->failure == EPIPE;
    if (!is_sound)
        g_set_error(
            error, TRACE_ERROR, 0, "%s: cannot write, after offset %" G_GUINT64_FORMAT ": %s",
            file->path ? file->path : "standard output", file->written, g_strerror(file->failure));
    g_clear_pointer(&file->path, g_free);
    g_clear_pointer(&file->pending, g_byte_array_unref);
    return is_sound;
}
