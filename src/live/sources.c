/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/sources.h"

#include <glib/gstdio.h>
#include <stdbool.h>

char *live_sources_unpack(GError **error)
{
    char *folder = g_dir_make_tmp("erltrace-XXXXXX", error);
    bool is_whole = folder != NULL;
    for (const LiveSource *source = live_sources; is_whole && source->name; source++) {
        g_autofree char *path = g_build_filename(folder, source->name, NULL);
        is_whole = g_file_set_contents_full(path, (const char *)source->text, (gssize)source->size,
                                            G_FILE_SET_CONTENTS_NONE, 0600, error);
    }
    if (is_whole)
        return folder;
    g_prefix_error(error, "recording needs a temporary folder, which TMPDIR can name. ");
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
