/* A trace holds secrets, so an output must not be readable by anyone who could not read its inputs.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "platform/platform.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define OWNER_BITS 0700
#define GROUP_BITS 0070
#define OTHER_BITS 0007

/* The classes of an output's users who are all sure to have `right` to this file or folder. `right`
 * is given as the bit for others. */
static int classes_with(const struct stat *status, mode_t right, guint group)
{
    bool group_has = status->st_mode & right << 3, others_have = status->st_mode & right;
    if (status->st_gid != group)
        return group_has && others_have ? OWNER_BITS | GROUP_BITS | OTHER_BITS : OWNER_BITS;
    return OWNER_BITS | (group_has ? GROUP_BITS : 0) | (others_have ? OTHER_BITS : 0);
}

static bool is_at_or_below(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

/* A file that all may read is private all the same inside a private folder. Folders that the output
 * is in too protect both alike. */
static int classes_that_reach(const char *input, const char *output_folder, guint group)
{
    int classes = OWNER_BITS | GROUP_BITS | OTHER_BITS;
    char *path = realpath(input, NULL);
    struct stat status;
    for (char *slash; path && (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        if (is_at_or_below(output_folder, path))
            break;
        classes &= stat(path, &status) == 0 ? classes_with(&status, S_IXOTH, group) : OWNER_BITS;
    }
    free(path);
    return classes;
}

/* The bits that a file in `folder`, owned by `group`, may have at most. Nothing is known of where a
 * pipe's data came from, so it counts as private. */
static int allowed_by(const GPtrArray *inputs, const char *folder, guint group)
{
    int allowed = OWNER_BITS | GROUP_BITS | OTHER_BITS;
    char *real_folder = realpath(folder, NULL);
    for (guint i = 0; i < inputs->len; i++) {
        const char *input = inputs->pdata[i];
        struct stat status;
        /* Standard input may be a file, but nothing says which folders that is in. */
        if (strcmp(input, "-") == 0 || stat(input, &status) != 0 || !S_ISREG(status.st_mode))
            allowed = OWNER_BITS;
        else
            allowed &= classes_with(&status, S_IROTH, group) &
                       classes_that_reach(input, real_folder ? real_folder : "", group);
    }
    free(real_folder);
    return allowed;
}

/* A file that is replaced keeps its mode, and a new one gets the usual, as far as the inputs allow.
 */
void platform_set_access(int descriptor, const char *target, const GPtrArray *inputs)
{
    g_autofree char *folder = g_path_get_dirname(target);
    struct stat existing, made;
    mode_t mask = umask(0);
    umask(mask);
    mode_t wanted =
        (mode_t)((stat(target, &existing) == 0 ? existing.st_mode & 0777 : 0666) & ~mask);
    if (fstat(descriptor, &made) == 0)
        fchmod(descriptor, wanted & (mode_t)allowed_by(inputs, folder, made.st_gid));
}
