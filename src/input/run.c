/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/run.h"

#include "event/coverage/loss.h"
#include "input/archive.h"
#include "input/chain.h"
#include "input/name_list.h"
#include "input/repeats.h"
#include "input/wrap.h"
#include "platform/platform.h"

#include <string.h>

void trace_run_free(TraceRun *run)
{
    g_clear_pointer(&run->logs, g_ptr_array_unref);
    g_ptr_array_unref(run->files);
    g_ptr_array_unref(run->paths);
    g_ptr_array_unref(run->notes);
    g_hash_table_unref(run->seen);
    trace_spool_free(run->spool);
    g_free(run);
}

static char *identity_of(const char *path)
{
    char *identity = strcmp(path, "-") == 0 ? NULL : platform_identity(path);
    return identity ? identity : g_canonicalize_filename(path, NULL);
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

static bool is_info(const TraceFile *file)
{
    return file->kind == FILE_TTB_INFO || file->kind == FILE_INVISO_INFO;
}

/* Takes over the file. An archive is replaced by its members. */
static bool add_file(TraceRun *run, TraceFile *file, GError **error)
{
    g_ptr_array_add(run->paths, g_strdup(file->path));
    if (file->kind != FILE_ARCHIVE) {
        g_ptr_array_add(run->files, file);
        return true;
    }
    g_autoptr(TraceFile) archive = file;
    return trace_unpack_archive(archive, run->spool, run->files, run->notes, error);
}

static bool add_found(TraceRun *run, const char *path, GError **error)
{
    GError *refusal = NULL;
    TraceFile *file = trace_file_new(path, &refusal);
    return file ? add_file(run, file, error) : trace_note_skipped(run->notes, refusal, error);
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
        GError *refusal = NULL;
        g_autoptr(GDir) entries = g_dir_open(folders->pdata[i], 0, i == 0 ? error : &refusal);
        if (!entries && !(refusal && trace_note_skipped(run->notes, refusal, error)))
            return false;
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            g_autofree char *path = g_build_filename(folders->pdata[i], name, NULL);
            if (trace_is_ignored_name(name))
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
        if (is_new(run, paths->pdata[i]) && !add_found(run, paths->pdata[i], error))
            return false;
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
    g_autofree char *text =
        g_strdup_printf("%s(\\.ti|\\.[0-9]+\\.wrp)?(\\.(gz|zst|lz4|xz|bz2))?$", escaped);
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

static bool add_named_file(TraceRun *run, const char *path, GError **error)
{
    TraceFile *file = trace_file_new(path, error);
    if (!file)
        return false;
    file->was_named = true;
    bool has_siblings = is_info(file) && !file->is_pipe;
    return add_file(run, file, error) && (!has_siblings || add_siblings(run, file, error));
}

static bool add_named(TraceRun *run, const char *path, GError **error)
{
    if (!is_new(run, path))
        return true;
    bool is_folder = strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_DIR);
    const char *holder = is_folder ? "folder" : "archive";
    guint before = run->files->len;
    if (!(is_folder ? add_folder(run, path, NULL, error) : add_named_file(run, path, error)))
        return false;
    if (run->files->len == 0)
        g_set_error(error, TRACE_ERROR, 0, "%s: no Erlang trace in this %s%s%s", path, holder,
                    run->notes->len > 0 ? ". " : "",
                    run->notes->len > 0 ? (const char *)run->notes->pdata[0] : "");
    else if (run->files->len == before)
        g_ptr_array_add(run->notes,
                        g_strdup_printf("%s: no further Erlang trace in this %s", path, holder));
    return run->files->len > 0;
}

/* Such a file, as one that is cut inside its first record, has no time. That must not keep the
 * others from being merged. */
static bool has_only_losses(TraceFile *file)
{
    if ((file->kind != FILE_TRACE && file->kind != FILE_CAPTURE) || file->is_pipe ||
        file->first_time.clock != CLOCK_NONE || !trace_file_open(file, NULL))
        return false;
    bool has_event = false;
    for (TraceFrame frame; !has_event && trace_file_next(file, &frame);)
        has_event = trace_frame_loss_kind(&frame) == LOSS_NONE;
    return trace_file_close(file, NULL) && !has_event;
}

static void group_logs(TraceRun *run)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < run->files->len; i++) {
        if (!is_info(run->files->pdata[i]))
            g_ptr_array_add(files, run->files->pdata[i]);
    }
    g_clear_pointer(&run->logs, g_ptr_array_unref);
    run->logs = trace_group_logs(files);
}

typedef bool Relation(const TraceRun *run, TraceFile *file, TraceFile *other);

/* The output of a command is no older than the inputs. But copying files changes their ages, so
 * what the files hold comes first. */
static bool is_made_from(const TraceRun *run, TraceFile *file, TraceFile *other)
{
    return !file->was_named && trace_starts_within(file, other) &&
           !trace_has_news(file, run->files) &&
           (other->modified <= file->modified || trace_has_news(other, run->files));
}

/* Of two files that start together, only the newer is said to overlap the other. */
static bool overlaps(const TraceRun *run G_GNUC_UNUSED, TraceFile *file, TraceFile *other)
{
    return (other->modified <= file->modified || other->first_time.ns < file->first_time.ns) &&
           trace_starts_within(file, other);
}

/* Takes the file of the log with this index, and returns the first file of another log for which
 * `is_related` holds. NULL for a wrap set, since the output of a command is always one file. */
static TraceFile *original_of(const TraceRun *run, guint index, Relation *is_related)
{
    const GPtrArray *log = run->logs->pdata[index];
    for (guint i = 0; i < run->logs->len && log->len == 1; i++) {
        const GPtrArray *other = run->logs->pdata[i];
        for (guint at = 0; at < other->len && i != index; at++) {
            if (is_related(run, log->pdata[0], other->pdata[at]))
                return other->pdata[at];
        }
    }
    return NULL;
}

/* A file that the user has named is kept, since they may know better. */
static void leave_out_repeats(TraceRun *run)
{
    for (guint i = run->logs->len; i-- > 0;) {
        TraceFile *file = ((GPtrArray *)run->logs->pdata[i])->pdata[0];
        const TraceFile *original = original_of(run, i, is_made_from);
        if (!original)
            continue;
        g_ptr_array_add(
            run->notes,
            g_strdup_printf("%s: it repeats events of %s, as an earlier output would; skipped",
                            file->path, original->path));
        g_ptr_array_remove_index(run->logs, i);
        g_ptr_array_remove(run->files, file);
    }
}

static void warn_of_overlaps(TraceRun *run)
{
    for (guint i = 0; i < run->logs->len; i++) {
        const TraceFile *file = ((GPtrArray *)run->logs->pdata[i])->pdata[0];
        const TraceFile *other = original_of(run, i, overlaps);
        if (other)
            g_ptr_array_add(run->notes,
                            g_strdup_printf("%s: it repeats events of %s; they count twice",
                                            file->path, other->path));
    }
}

TraceRun *trace_run_open(const char *const *paths, GError **error)
{
    TraceRun *run = g_new(TraceRun, 1);
    *run = (TraceRun){
        .files = g_ptr_array_new_with_free_func((GDestroyNotify)trace_file_free),
        .paths = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .spool = trace_spool_new(),
    };
    for (; *paths; paths++) {
        if (!add_named(run, *paths, error)) {
            trace_run_free(run);
            return NULL;
        }
    }
    for (guint i = 0; i < run->files->len; i++) {
        TraceFile *file = run->files->pdata[i];
        file->has_only_losses = has_only_losses(file);
    }
    group_logs(run);
    guint files = run->files->len;
    leave_out_repeats(run);
    /* A repeat with a number in its name may have kept a wrap set from being recognised. */
    if (run->files->len < files)
        group_logs(run);
    warn_of_overlaps(run);
    return run;
}

bool trace_run_has_pipe(const TraceRun *run)
{
    for (guint i = 0; i < run->files->len; i++) {
        if (((const TraceFile *)run->files->pdata[i])->is_pipe)
            return true;
    }
    return false;
}

void trace_run_follow(TraceRun *run)
{
    for (guint i = 0; i < run->files->len; i++) {
        TraceFile *file = run->files->pdata[i];
        file->is_followed =
            file->is_pipe && file->reading && unpacker_is_plain(trace_file_unpacker(file));
    }
}

bool trace_run_make_rereadable(TraceRun *run, GError **error)
{
    for (guint i = 0; i < run->files->len; i++) {
        if (!trace_file_spool(run->files->pdata[i], run->spool, error))
            return false;
    }
    return true;
}

bool trace_run_has_folder(const TraceRun *run, const char *folder)
{
    g_autofree char *key = identity_of(folder);
    return g_hash_table_contains(run->seen, key);
}

GPtrArray *trace_run_sources(const TraceRun *run)
{
    GPtrArray *sources = g_ptr_array_new_with_free_func((GDestroyNotify)trace_source_free);
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    for (guint i = 0; i < run->files->len; i++) {
        if (is_info(run->files->pdata[i]))
            g_ptr_array_add(lists, run->files->pdata[i]);
    }
    /* A run has the same frames whichever of its .ti files is opened. */
    g_ptr_array_sort(lists, trace_file_compare_paths);
    for (guint i = 0; i < lists->len; i++)
        g_ptr_array_add(sources, trace_names_source(lists->pdata[i]));
    for (guint i = 0; i < run->logs->len; i++)
        g_ptr_array_add(sources, trace_files_source(g_ptr_array_ref(run->logs->pdata[i])));
    return sources;
}

void trace_run_note_reading(TraceRun *run)
{
    for (guint i = 0; i < run->files->len; i++) {
        const TraceFile *file = run->files->pdata[i];
        if (file->unpack_fault)
            g_ptr_array_add(run->notes, g_strconcat(file->path, ": ", file->unpack_fault, NULL));
        if (file->other_packets > 0)
            g_ptr_array_add(run->notes,
                            g_strdup_printf("%s: %" G_GUINT64_FORMAT " network packet%s left out",
                                            file->path, file->other_packets,
                                            file->other_packets == 1 ? " is" : "s are"));
    }
}
