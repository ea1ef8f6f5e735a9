/* Nothing in a file says that it is part of a wrap set, so sets are inferred in three steps.
 *
 * 1. Files whose paths differ only in the last number of the name form a candidate set.
 * 2. They are put in the order of writing. dbg numbers them in a circle and deletes the oldest as
 *    it goes, so the oldest that is left follows the gap: 0 1 3 4 is read as 3 4 0 1.
 * 3. The set is accepted if its files are of one node and do not overlap in time. Otherwise each
 *    file becomes a source of its own.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/wrap.h"

#include "input/chain.h"

#include <string.h>

/* Returns the start of the last number in a file's name, and stores its end. If the name has no
 * number, the two are equal. */
static const char *find_number(const char *path, const char **end)
{
    const char *slash = strrchr(path, G_DIR_SEPARATOR), *base = slash ? slash : path,
               *start = path + strlen(path);
    while (start > base && !g_ascii_isdigit(start[-1]))
        start--;
    *end = start;
    while (start > base && g_ascii_isdigit(start[-1]))
        start--;
    return start;
}

static uint64_t number_of(const TraceFile *file)
{
    const char *end;
    return g_ascii_strtoull(find_number(file->path, &end), NULL, 10);
}

/* The key that the members of a set share: the path, with a newline in place of the number. */
static char *name_without_number(const TraceFile *file)
{
    const char *end, *start = find_number(file->path, &end);
    return g_strdup_printf("%.*s%s%s", (int)(start - file->path), file->path,
                           start < end ? "\n" : "", end);
}

static int compare_numbers(gconstpointer left, gconstpointer right)
{
    uint64_t a = number_of(*(TraceFile *const *)left), b = number_of(*(TraceFile *const *)right);
    return (a > b) - (a < b);
}

/* Sorts `members` by number, and returns a new array that starts after the first gap in the
 * numbers, or at the lowest if there is no gap. */
static GPtrArray *in_ring_order(GPtrArray *members)
{
    GPtrArray *ring = g_ptr_array_new();
    guint oldest = 0;
    g_ptr_array_sort(members, compare_numbers);
    for (guint i = 1; i < members->len && oldest == 0; i++) {
        if (number_of(members->pdata[i]) > number_of(members->pdata[i - 1]) + 1)
            oldest = i;
    }
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(ring, members->pdata[(oldest + i) % members->len]);
    return ring;
}

/* Whether `later` starts before `earlier` ends. A pipe cannot be read ahead to its end, so only its
 * first time is used. */
static bool overlaps(TraceFile *earlier, const TraceFile *later)
{
    if (later->first_time.clock != earlier->first_time.clock)
        return false;
    int64_t first = earlier->first_time.ns,
            last = earlier->is_pipe ? first : MAX(first, trace_file_last_time(earlier).ns);
    /* Schedulers can write their events a little out of order, so up to a millisecond of overlap is
     * allowed. */
    int64_t disorder = MIN(NS_PER_SECOND / 1000, (last - first) / 2);
    return later->first_time.ns < last - disorder;
}

/* Whether the files can be successive parts of one log. node1.trace and node2.trace are named like
 * a set, but have different nodes or overlapping times. */
static bool is_one_log(const GPtrArray *ring)
{
    TraceFile *named = NULL, *timed = NULL;
    for (guint i = 0; i < ring->len; i++) {
        TraceFile *file = ring->pdata[i];
        if (file->kind == FILE_PROBES)
            return false;
        if (named && file->node &&
            (strcmp(named->node, file->node) != 0 || named->creation != file->creation))
            return false;
        if (timed && overlaps(timed, file))
            return false;
        named = file->node ? file : named;
        timed = file->first_time.clock == CLOCK_WALL || file->first_time.clock == CLOCK_UPTIME
                    ? file
                    : timed;
    }
    return true;
}

static void add_unless_empty(GPtrArray *sources, GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++) {
        if (((const TraceFile *)files->pdata[i])->kind != FILE_EMPTY) {
            g_ptr_array_add(sources, trace_files_source(g_ptr_array_ref(files)));
            return;
        }
    }
}

static void add_set(GPtrArray *sources, GPtrArray *members)
{
    g_autoptr(GPtrArray) ring = in_ring_order(members);
    if (is_one_log(ring)) {
        add_unless_empty(sources, ring);
        return;
    }
    for (guint i = 0; i < members->len; i++) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, members->pdata[i]);
        add_unless_empty(sources, alone);
    }
}

void trace_add_log_sources(GPtrArray *sources, const GPtrArray *logs)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < logs->len; i++) {
        g_autofree char *name = name_without_number(logs->pdata[i]);
        GPtrArray *members = g_hash_table_lookup(by_name, name);
        if (!members) {
            g_ptr_array_add(sets, members = g_ptr_array_new());
            g_hash_table_insert(by_name, g_steal_pointer(&name), members);
        }
        g_ptr_array_add(members, logs->pdata[i]);
    }
    for (guint i = 0; i < sets->len; i++)
        add_set(sources, sets->pdata[i]);
}
