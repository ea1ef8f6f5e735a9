/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/release.h"

#include "event/source.h"

#include <string.h>

/* relx has both, and its start_clean runs the user's ~/.erlang. Mix's does not. */
const char *const live_release_clean_boots[] = { "no_dot_erlang", "start_clean", NULL };

static bool has_file(const char *folder, const char *name, GFileTest test)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, test);
}

static bool has_compiler(const char *root)
{
    g_autofree char *libraries = g_build_filename(root, "lib", NULL);
    g_autoptr(GDir) folder = g_dir_open(libraries, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_str_has_prefix(name, "compiler-"))
            return true;
    }
    return false;
}

static char *find_clean_boot(const char *version)
{
    for (const char *const *name = live_release_clean_boots; *name; name++) {
        g_autofree char *file = g_strconcat(*name, ".boot", NULL);
        if (has_file(version, file, G_FILE_TEST_IS_REGULAR))
            return g_build_filename(version, *name, NULL);
    }
    return NULL;
}

LiveRelease *live_release_open(const char *folder, GError **error)
{
    /* This file holds the versions of the runtime and of the release. */
    g_autofree char *path = g_build_filename(folder, "releases", "start_erl.data", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error)) {
        g_prefix_error(error, "%s is not the folder of a release, with bin and releases in it. ",
                       folder);
        return NULL;
    }
    g_auto(GStrv) versions = g_strsplit(g_strstrip(text), " ", 2);
    LiveRelease *release = g_new0(LiveRelease, 1);
    release->root = g_canonicalize_filename(folder, NULL);
    if (g_strv_length(versions) == 2)
        release->version = g_build_filename(release->root, "releases", versions[1], NULL);
    if (!release->version || !g_file_test(release->version, G_FILE_TEST_IS_DIR)) {
        g_set_error(error, TRACE_ERROR, 0, "%s names no version that the release has", path);
        live_release_free(release);
        return NULL;
    }
    release->programs = g_strdup_printf("%s/erts-%s/bin", release->root, versions[0]);
    release->boot = find_clean_boot(release->version);
    if (!release->boot || !has_file(release->programs, "erlexec", G_FILE_TEST_IS_EXECUTABLE))
        g_clear_pointer(&release->programs, g_free);
    release->has_compiler = has_compiler(release->root);
    release->is_mix = has_file(release->version, "env.sh", G_FILE_TEST_EXISTS);
    return release;
}

void live_release_free(LiveRelease *release)
{
    g_free(release->root);
    g_free(release->version);
    g_free(release->programs);
    g_free(release->boot);
    g_free(release);
}

/* A release may lack the program escript, and its erl may be a script with the paths of the machine
 * that built it. So this does the work of both. */
void live_release_add_runtime(const LiveRelease *release, GPtrArray *command, GStrv *environment)
{
    g_autofree char *program = g_build_filename(release->programs, "erlexec", NULL);
    g_autofree char *libraries = g_build_filename(release->root, "lib", NULL);
    const char *const variables[][2] = { { "ROOTDIR", release->root },
                                         { "BINDIR", release->programs },
                                         { "EMU", "beam" },
                                         { "PROGNAME", "erl" } };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        *environment = g_environ_setenv(*environment, variables[i][0], variables[i][1], true);

    /* Mix's boot files use the first variable, and relx's the second. */
    const char *const words[] = { program,       "-boot",   release->boot, "-boot_var",
                                  "RELEASE_LIB", libraries, "-boot_var",   "SYSTEM_LIB_DIR",
                                  libraries,     "-run",    "escript",     "start",
                                  "-extra" };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_ptr_array_add(command, g_strdup(words[i]));
}

void live_release_add_libraries(const LiveRelease *release, ErlFlags *flags)
{
    g_autofree char *libraries = g_build_filename(release->root, "lib", NULL);
    g_autoptr(GDir) folder = g_dir_open(libraries, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(libraries, name, "ebin", NULL);
        erl_flags_add(flags, "-pz", path);
    }
}
