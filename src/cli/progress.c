/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/progress.h"

#include "platform/platform.h"

#define MOMENT_US G_USEC_PER_SEC
#define STEP_US 200000

/* The lock is NULL, and needless, without a thread. */
static GMutexLocker *hold(ProgressLine *progress)
{
    return progress->thread ? g_mutex_locker_new(&progress->lock) : NULL;
}

/* A line that reached the last column would wrap, and could not be written over. */
static void draw(ProgressLine *progress, const char *name, int64_t started_us, const char *state)
{
    progress->shown_us = g_get_monotonic_time();
    g_autofree char *line =
        g_strdup_printf("erltrace %s: %" G_GINT64_FORMAT " s, %s", name,
                        (progress->shown_us - started_us) / G_USEC_PER_SEC, state);
    size_t width = platform_terminal_width(stderr), columns = (size_t)g_utf8_strlen(line, -1);
    if (width > 0 && columns >= width) {
        columns = width - 1;
        *g_utf8_offset_to_pointer(line, (glong)columns) = '\0';
    }
    fprintf(stderr, "\r%s%*s", line, MAX(progress->shown_columns - (int)columns, 0), "");
    progress->shown_columns = (int)columns;
}

static char *describe_work(const ProgressLine *progress)
{
    TracePosition at = progress->position;
    const char *verb = progress->is_second_reading ? "reading again" : "reading";
    bool is_reading = progress->has_read || at.is_waiting;
    g_autofree char *size = g_format_size(is_reading ? MAX(at.size, at.done) : progress->written);
    if (is_reading && at.size > 0)
        return g_strdup_printf("%s, %" G_GUINT64_FORMAT "%% of %s", verb,
                               100 * at.done / MAX(at.size, at.done), size);
    if (is_reading || progress->has_written)
        return g_strdup_printf("%s, %s", is_reading ? verb : "writing", size);
    return g_strdup("analysing");
}

static void *watch(void *data)
{
    ProgressLine *progress = data;
    int64_t started_us = g_get_monotonic_time();
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&progress->lock);
    while (!progress->is_over) {
        /* A recorder at the other end of a pipe has the terminal until it sends something. */
        bool is_idle = progress->position.is_waiting && progress->position.done == 0;
        if (is_idle)
            progress->quiet_until_us = g_get_monotonic_time() + MOMENT_US;
        if (g_get_monotonic_time() >= progress->quiet_until_us) {
            g_autofree char *state = describe_work(progress);
            draw(progress, progress->name, started_us, state);
        }
        progress->has_read = progress->has_written = false;
        g_cond_wait_until(&progress->ending, &progress->lock, g_get_monotonic_time() + STEP_US);
    }
    return NULL;
}

void progress_start(ProgressLine *progress, const char *name)
{
    if (!platform_is_terminal(stderr))
        return;
    *progress = (ProgressLine){ name, .quiet_until_us = g_get_monotonic_time() + MOMENT_US };
    g_mutex_init(&progress->lock);
    g_cond_init(&progress->ending);
    progress->thread = g_thread_try_new("progress", watch, progress, NULL);
}

void progress_end(ProgressLine *progress)
{
    if (progress->thread) {
        g_mutex_lock(&progress->lock);
        progress->is_over = true;
        g_cond_signal(&progress->ending);
        g_mutex_unlock(&progress->lock);
        g_thread_join(g_steal_pointer(&progress->thread));
        g_cond_clear(&progress->ending);
        g_mutex_clear(&progress->lock);
    }
    progress_wipe(progress);
}

void progress_note_read(ProgressLine *progress, TracePosition position)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = hold(progress);
    progress->has_read = true;
    progress->position = position;
}

void progress_note_second_reading(ProgressLine *progress)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = hold(progress);
    progress->is_second_reading = true;
}

void progress_note_written(ProgressLine *progress, uint64_t bytes)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = hold(progress);
    progress->has_written = true;
    progress->written = bytes;
}

void progress_wipe(ProgressLine *progress)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = hold(progress);
    if (progress->shown_columns > 0)
        fprintf(stderr, "\r%*s\r", progress->shown_columns, "");
    progress->shown_columns = 0;
    progress->quiet_until_us = g_get_monotonic_time() + MOMENT_US;
}

void progress_show(ProgressLine *progress, const char *name, int64_t started_us, const char *state)
{
    if (g_get_monotonic_time() - progress->shown_us >= STEP_US && platform_is_terminal(stderr))
        draw(progress, name, started_us, state);
}
