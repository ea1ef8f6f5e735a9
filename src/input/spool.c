/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/spool.h"

#include "event/source.h"
#include "platform/platform.h"

#include <errno.h>
#include <unistd.h>

#define COPY_SIZE ((size_t)128 << 10)

struct TraceSpool {
    int descriptor; /* -1 until something is added */
    uint64_t size;
};

TraceSpool *trace_spool_new(void)
{
    TraceSpool *spool = g_new(TraceSpool, 1);
    *spool = (TraceSpool){ .descriptor = -1 };
    return spool;
}

void trace_spool_free(TraceSpool *spool)
{
    if (spool->descriptor >= 0)
        close(spool->descriptor);
    g_free(spool);
}

static bool seek(const TraceSpool *spool, uint64_t offset)
{
    return lseek(spool->descriptor, (off_t)offset, SEEK_SET) >= 0;
}

static bool append(TraceSpool *spool, const uint8_t *bytes, size_t size, GError **error)
{
    while (size > 0) {
        ssize_t written =
            seek(spool, spool->size) ? write(spool->descriptor, bytes, (unsigned)size) : -1;
        if (written < 0) {
            g_set_error(error, TRACE_ERROR, 0,
                        "cannot write a temporary file in %s: %s; TMPDIR chooses another folder",
                        g_get_tmp_dir(), g_strerror(errno));
            return false;
        }
        spool->size += (size_t)written;
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

bool trace_spool_add(TraceSpool *spool, TraceRead *read, void *stream, TraceSpooled *added,
                     GError **error)
{
    if (spool->descriptor < 0)
        spool->descriptor = platform_open_nameless(error);
    if (spool->descriptor < 0)
        return false;
    g_autofree uint8_t *buffer = g_malloc(COPY_SIZE);
    uint64_t start = spool->size;
    for (size_t size; (size = read(stream, buffer, 1, COPY_SIZE)) > 0;) {
        if (!append(spool, buffer, size, error))
            return false;
    }
    *added = (TraceSpooled){ spool, start, spool->size };
    return true;
}

void trace_spool_withdraw(const TraceSpooled *last)
{
    last->spool->size = last->start;
}

gssize trace_spool_read(TraceSpooled *stretch, uint8_t *into, size_t most)
{
    unsigned size = (unsigned)MIN(MIN(most, G_MAXINT), stretch->end - stretch->start);
    ssize_t got =
        seek(stretch->spool, stretch->start) ? read(stretch->spool->descriptor, into, size) : -1;
    stretch->start += (size_t)MAX(got, 0);
    return got;
}
