/* Nothing in a file says that it is part of a wrap set, so sets are inferred in three steps.
 *
 * 1. Files whose paths differ only in one number of the name form a candidate set. dbg puts its
 *    counter between any prefix and suffix, and those may have digits too.
 * 2. They are put in the order of writing. dbg numbers them in a circle and deletes the oldest as
 *    it goes, so the oldest that is left follows the gap: 0 1 3 4 is read as 3 4 0 1.
 * 3. The set is accepted if its files are of one node and do not overlap in time. Otherwise each
 *    file becomes a source of its own.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/wrap.h"

#include <string.h>

/* A file, with the place in its path that is taken to be its counter. */
typedef struct {
    TraceFile *file;
    const char *start, *end;
} Member;

#define MEMBER(array, index) (&g_array_index(array, Member, index))

/* Moves to the previous run of digits in the file's name. False, with no change, if there is none.
 */
static bool go_to_previous_number(Member *member)
{
    const char *path = member->file->path, *name = path + strlen(path), *at = member->start;
    while (name > path && !G_IS_DIR_SEPARATOR(name[-1]))
        name--;
    while (at > name && !g_ascii_isdigit(at[-1]))
        at--;
    if (at == name)
        return false;
    member->end = at;
    while (at > name && g_ascii_isdigit(at[-1]))
        at--;
    member->start = at;
    return true;
}

/* What the members of a set share: the path, with a newline in place of the counter. */
static char *key_of(const Member *member)
{
    const char *path = member->file->path;
    return g_strdup_printf("%.*s\n%s", (int)(member->start - path), path, member->end);
}

/* Returns an array of Members for each key, in the order in which the keys first occur. */
static GPtrArray *group_by_key(const GArray *members)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < members->len; i++) {
        g_autofree char *key = key_of(MEMBER(members, i));
        GArray *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            g_ptr_array_add(groups, group = g_array_new(false, false, sizeof(Member)));
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        g_array_append_vals(group, MEMBER(members, i), 1);
    }
    return groups;
}

/* A digit that all counters start with belongs to the prefix, and one that all end with to the
 * suffix, provided that what is left is still a number as dbg writes it, with no leading zero. */
static bool trim_shared_digit(GArray *members, bool at_start)
{
    const Member *first = MEMBER(members, 0);
    for (guint i = 0; i < members->len; i++) {
        const Member *member = MEMBER(members, i);
        ptrdiff_t digits = member->end - member->start;
        if (digits < 2 || (at_start ? member->start[0] != first->start[0] ||
                                          (digits > 2 && member->start[1] == '0')
                                    : member->end[-1] != first->end[-1]))
            return false;
    }
    for (guint i = 0; i < members->len; i++) {
        MEMBER(members, i)->start += at_start;
        MEMBER(members, i)->end -= !at_start;
    }
    return true;
}

static uint64_t counter_of(const Member *member)
{
    uint64_t counter = 0;
    for (const char *at = member->start; at < member->end; at++)
        counter = 10 * counter + (uint64_t)(*at - '0');
    return counter;
}

static int compare_counters(gconstpointer left, gconstpointer right)
{
    uint64_t a = counter_of(left), b = counter_of(right);
    return (a > b) - (a < b);
}

/* Sorts `members` by counter, and returns their files in a new array that starts after the first
 * gap in the counters, or at the lowest if there is no gap. */
static GPtrArray *in_ring_order(GArray *members)
{
    GPtrArray *ring = g_ptr_array_new();
    guint oldest = 0;
    while (trim_shared_digit(members, true) || trim_shared_digit(members, false))
        continue;
    g_array_sort(members, compare_counters);
    for (guint i = 1; i < members->len && oldest == 0; i++) {
        if (counter_of(MEMBER(members, i)) > counter_of(MEMBER(members, i - 1)) + 1)
            oldest = i;
    }
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(ring, MEMBER(members, (oldest + i) % members->len)->file);
    return ring;
}

/* Whether `later` starts before `earlier` ends. */
static bool overlaps(TraceFile *earlier, const TraceFile *later)
{
    if (later->first_time.clock != earlier->first_time.clock)
        return false;
    int64_t first = earlier->first_time.ns, last = MAX(first, trace_file_last_time(earlier).ns);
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
        timed = file->first_time.clock == CLOCK_WALL || file->first_time.clock == CLOCK_SINCE_START
                    ? file
                    : timed;
    }
    return true;
}

/* Notes for each file that is in a wrap set which that is. Returns the members that are in none,
 * each moved on to its previous number, if it has one. */
static GArray *find_sets(GArray *members, GHashTable *set_of_file)
{
    g_autoptr(GPtrArray) groups = group_by_key(members);
    GArray *rest = g_array_new(false, false, sizeof(Member));
    for (guint i = 0; i < groups->len; i++) {
        GArray *group = groups->pdata[i];
        g_autoptr(GPtrArray) ring = group->len > 1 ? in_ring_order(group) : NULL;
        if (ring && is_one_log(ring)) {
            for (guint at = 0; at < ring->len; at++)
                g_hash_table_insert(set_of_file, ring->pdata[at], g_ptr_array_ref(ring));
        } else if (!ring && go_to_previous_number(MEMBER(group, 0))) {
            g_array_append_vals(rest, group->data, 1);
        }
    }
    g_array_unref(members);
    return rest;
}

static bool has_frames(const GPtrArray *log)
{
    for (guint i = 0; i < log->len; i++) {
        const TraceFile *file = log->pdata[i];
        if (file->kind != FILE_EMPTY || file->ends_early)
            return true;
    }
    return false;
}

GPtrArray *trace_group_logs(const GPtrArray *files)
{
    g_autoptr(GHashTable) set_of_file =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(Member));
    for (guint i = 0; i < files->len; i++) {
        TraceFile *file = files->pdata[i];
        Member member = { file, .start = file->path + strlen(file->path) };
        /* A shell numbers its pipes, as /dev/fd/63, and where a pipe ends is not known yet. */
        if (!file->is_pipe && go_to_previous_number(&member))
            g_array_append_val(members, member);
    }
    /* The last number in a name is the likeliest counter. A file that has no siblings by that one
     * is tried with the number before it. */
    while (members->len > 0)
        members = find_sets(members, set_of_file);

    GPtrArray *logs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) sets_added = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < files->len; i++) {
        GPtrArray *set = g_hash_table_lookup(set_of_file, files->pdata[i]);
        if (set && !g_hash_table_add(sets_added, set))
            continue;
        g_autoptr(GPtrArray) log = set ? g_ptr_array_ref(set) : g_ptr_array_new();
        if (!set)
            g_ptr_array_add(log, files->pdata[i]);
        if (has_frames(log))
            g_ptr_array_add(logs, g_steal_pointer(&log));
    }
    return logs;
}
