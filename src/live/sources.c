/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/sources.h"

#include <glib/gstdio.h>
#include <stdbool.h>

#define FOLDER_NAME "erltrace-XXXXXX"

/* In a container whose root cannot be written, /dev/shm still can. */
static const char *const spare_folders[] = { "/var/tmp", "/dev/shm", NULL };

/* If all fail, the first folder's failure is told. */
static char *make_folder(GError **error)
{
    char *folder = g_dir_make_tmp(FOLDER_NAME, error);
    const char *chosen = g_getenv("TMPDIR");
    for (const char *const *spare = spare_folders; !folder && *spare && !(chosen && *chosen);
         spare++) {
        g_autofree char *path = g_build_filename(*spare, FOLDER_NAME, NULL);
        if (g_mkdtemp(path)) {
            g_clear_error(error);
            folder = g_steal_pointer(&path);
        }
    }
    return folder;
}

char *live_sources_unpack(GError **error)
{
    char *folder = make_folder(error);
    bool is_whole = folder != NULL;
    for (const LiveSource *source = live_sources; is_whole && source->name; source++) {
        g_autofree char *path = g_build_filename(folder, source->name, NULL);
        is_whole = g_file_set_contents_full(path, (const char *)source->text, (gssize)source->size,
                                            G_FILE_SET_CONTENTS_NONE, 0600, error);
    }
    if (is_whole)
        return folder;
    g_prefix_error(
        error, "recording needs a temporary folder that it can write to, which TMPDIR can name. ");
    g_clear_pointer(&folder, live_sources_remove);
    return NULL;
}

void live_sources_remove(char *folder)
{
    for (const LiveSource *source = live_sources; source->name; source++) {
        g_autofree char *path = g_build_filename(folder, source->name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
    g_free(folder);
}
