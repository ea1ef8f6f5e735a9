/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "platform/processes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void free_process(void *data)
{
    PlatformProcess *process = data;
    g_strfreev(process->words);
    g_free(process);
}

/* Reads a file of /proc in which a zero byte ends each text. One that we cannot read has none. */
static GStrv read_texts(unsigned long id, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%lu/%s", id, name), *bytes = NULL;
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    size_t size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(bytes + at) + 1)
        g_strv_builder_add(texts, bytes + at);
    return g_strv_builder_end(texts);
}

static void add_from_proc(GPtrArray *processes)
{
    static const char user_line[] = "\nUid:";
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_ascii_isdigit(*name))
            continue;
        unsigned long id = strtoul(name, NULL, 10);
        g_auto(GStrv) status = read_texts(id, "status");
        const char *user = *status ? strstr(*status, user_line) : NULL;
        if (!user)
            continue;
        PlatformProcess process = { id, strtoul(user + strlen(user_line), NULL, 10),
                                    read_texts(id, "cmdline") };
        g_ptr_array_add(processes, g_memdup2(&process, sizeof process));
    }
}

static void add_from_ps(GPtrArray *processes)
{
    g_autofree char *output = NULL, *complaints = NULL;
    if (!g_spawn_command_line_sync("ps -A -ww -o pid= -o ruid= -o args=", &output, &complaints,
                                   NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *rest;
        PlatformProcess process = { .id = strtoul(*line, &rest, 10) };
        if (rest == *line)
            continue;
        process.user = strtoul(rest, &rest, 10);
        process.words = g_strsplit(g_strchug(rest), " ", -1);
        g_ptr_array_add(processes, g_memdup2(&process, sizeof process));
    }
}

/* macOS and the BSDs have no /proc of Linux's kind. */
GPtrArray *platform_processes(void)
{
    GPtrArray *processes = g_ptr_array_new_with_free_func(free_process);
    if (g_file_test("/proc/self/cmdline", G_FILE_TEST_EXISTS))
        add_from_proc(processes);
    else
        add_from_ps(processes);
    return processes;
}

char *platform_process_path(const PlatformProcess *process, const char *path)
{
    g_autofree char *start =
        g_strdup_printf("/proc/%lu/%s", process->id, g_path_is_absolute(path) ? "root" : "cwd");
    return g_file_test(start, G_FILE_TEST_IS_DIR) ? g_build_filename(start, path, NULL)
                                                  : g_strdup(path);
}

char *platform_process_variable(const PlatformProcess *process, const char *name)
{
    g_auto(GStrv) environment = read_texts(process->id, "environ");
    return g_strdup(g_environ_getenv(environment, name));
}

bool platform_process_is_trusted(const PlatformProcess *process, const char *path)
{
    struct stat status;
    return process->user == getuid() || process->user == 0 ||
           (stat(path, &status) == 0 && process->user == status.st_uid);
}
