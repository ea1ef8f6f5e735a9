/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/run.h"

#include "input/name_list.h"
#include "input/wrap.h"

#include <glib/gstdio.h>
#include <string.h>

TraceRun *trace_run_new(void)
{
    TraceRun *run = g_new(TraceRun, 1);
    run->files = g_ptr_array_new_with_free_func((GDestroyNotify)trace_file_free);
    run->skipped = g_ptr_array_new_with_free_func(g_free);
    run->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return run;
}

void trace_run_free(TraceRun *run)
{
    g_ptr_array_unref(run->files);
    g_ptr_array_unref(run->skipped);
    g_hash_table_unref(run->seen);
    g_free(run);
}

static char *identity_of(const char *path)
{
    GStatBuf status;
    if (strcmp(path, "-") == 0 || g_stat(path, &status) != 0 || status.st_ino == 0)
        return g_canonicalize_filename(path, NULL);
    return g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64)status.st_dev,
                           (guint64)status.st_ino);
}

/* Notes a path, and returns false if it was met before. A file can be named twice, or be named and
 * also be found as part of a run, and must count only once. */
static bool is_new(TraceRun *run, const char *path)
{
    return g_hash_table_add(run->seen, identity_of(path));
}

static int compare_names(gconstpointer left, gconstpointer right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int compare_files(gconstpointer left, gconstpointer right)
{
    return strcmp((*(TraceFile *const *)left)->path, (*(TraceFile *const *)right)->path);
}

static bool is_info(const TraceFile *file)
{
    return file->kind == FILE_TTB_INFO || file->kind == FILE_INVISO_INFO;
}

static void add_found(TraceRun *run, const char *path)
{
    g_autoptr(GError) error = NULL;
    TraceFile *file = trace_file_new(path, &error);
    if (file)
        g_ptr_array_add(run->files, file);
    else
        g_ptr_array_add(run->skipped, g_strdup(error->message));
}

/* Adds the files in and below a folder, in order of their names. With a `pattern` it adds only
 * those that match, and enters only the subfolders in which ttb keeps logs from before a
 * restart. */
static bool add_folder(TraceRun *run, const char *top, const GRegex *pattern, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free),
                         paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(top));
    for (guint i = 0; i < folders->len; i++) {
        g_autoptr(GDir) entries = g_dir_open(folders->pdata[i], 0, error);
        if (!entries)
            return false;
        for (const char *name; (name = g_dir_read_name(entries));) {
            g_autofree char *path = g_build_filename(folders->pdata[i], name, NULL);
            if (name[0] == '.' || strcmp(name, "ttb_last_config") == 0)
                continue;
            if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                (!pattern || g_regex_match(pattern, name, 0, NULL)))
                g_ptr_array_add(paths, g_steal_pointer(&path));
            else if (g_file_test(path, G_FILE_TEST_IS_DIR) &&
                     (!pattern || g_str_has_prefix(name, "ttb_partial_result")) &&
                     is_new(run, path))
                g_ptr_array_add(folders, g_steal_pointer(&path));
        }
    }
    g_ptr_array_sort(paths, compare_names);
    for (guint i = 0; i < paths->len; i++) {
        if (is_new(run, paths->pdata[i]))
            add_found(run, paths->pdata[i]);
    }
    return true;
}

/* The pattern for the run "-run" also matches a@host-dry-run, since a node's name may hold dashes
 * too. The node that the file itself names shows where the run's name really starts. */
static bool is_of_another_run(const TraceFile *file, const char *name)
{
    g_autofree char *base = g_path_get_basename(file->path);
    return file->node && g_str_has_prefix(base, file->node) &&
           !g_str_has_prefix(base + strlen(file->node), name);
}

/* Adds the other files of an information file's run. ttb names them NODE-NAME.ti, NODE-NAME and
 * NODE-NAME.N.wrp. inviso has no such rule, so there every file in the folder is taken. */
static bool add_siblings(TraceRun *run, const TraceFile *info, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(info->path),
                    *base = g_path_get_basename(info->path);
    const char *name = "";
    char *suffix = g_strrstr(base, ".ti");
    if (info->kind == FILE_TTB_INFO && suffix && g_str_has_prefix(base, info->node) &&
        base + strlen(info->node) <= suffix) {
        *suffix = '\0';
        name = base + strlen(info->node);
    }
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *text = g_strdup_printf("%s(\\.ti|\\.[0-9]+\\.wrp)?(\\.gz)?$", escaped);
    g_autoptr(GRegex) pattern = g_regex_new(text, G_REGEX_RAW, 0, error);
    guint before = run->files->len;
    if (!pattern || !add_folder(run, folder, pattern, error))
        return false;
    for (guint i = run->files->len; i-- > before;) {
        if (is_of_another_run(run->files->pdata[i], name)) {
            g_autofree char *key = identity_of(((const TraceFile *)run->files->pdata[i])->path);
            g_hash_table_remove(run->seen, key);
            g_ptr_array_remove_index(run->files, i);
        }
    }
    return true;
}

bool trace_run_add(TraceRun *run, const char *path, GError **error)
{
    if (!is_new(run, path))
        return true;
    if (strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (!add_folder(run, path, NULL, error))
            return false;
        if (run->files->len == 0)
            g_set_error(error, TRACE_ERROR, 0, "%s: no Erlang trace in this folder", path);
        return run->files->len > 0;
    }
    TraceFile *file = trace_file_new(path, error);
    if (!file)
        return false;
    g_ptr_array_add(run->files, file);
    return !is_info(file) || file->is_pipe || add_siblings(run, file, error);
}

GPtrArray *trace_run_sources(const TraceRun *run)
{
    GPtrArray *sources = g_ptr_array_new_with_free_func((GDestroyNotify)trace_source_free);
    g_autoptr(GPtrArray) logs = g_ptr_array_new(), lists = g_ptr_array_new();
    for (guint i = 0; i < run->files->len; i++) {
        TraceFile *file = run->files->pdata[i];
        g_ptr_array_add(is_info(file) ? lists : logs, file);
    }
    /* A run has the same frames whichever of its .ti files is opened. */
    g_ptr_array_sort(lists, compare_files);
    for (guint i = 0; i < lists->len; i++)
        g_ptr_array_add(sources, trace_names_source(lists->pdata[i]));
    trace_add_log_sources(sources, logs);
    return sources;
}
