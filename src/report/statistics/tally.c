/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/statistics/tally.h"

#include "analysis/storage/table.h"
#include "analysis/storage/texts.h"

#include <assert.h>
#include <string.h>

struct Tally {
    GPtrArray *rows;
    GHashTable *by_place; /* the same rows, found by their parent and key */
    Texts titles;
    Table seen;
    guint most_rows;
    TallyWatcher *watcher;
    void *watcher_data;
};

static guint hash_place(gconstpointer data)
{
    const TallyRow *row = data;
    return (guint)etf_mix(hash_of_text(row->key), (uintptr_t)row->parent);
}

static gboolean same_place(gconstpointer one, gconstpointer other)
{
    const TallyRow *left = one, *right = other;
    return left->parent == right->parent && strcmp(left->key, right->key) == 0;
}

Tally *tally_new(guint most_rows, TallyWatcher *watcher, void *data)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .rows = g_ptr_array_new_with_free_func(g_free),
        .by_place = g_hash_table_new(hash_place, same_place),
        .most_rows = most_rows,
        .watcher = watcher,
        .watcher_data = data,
    };
    return tally;
}

void tally_free(Tally *tally)
{
    g_hash_table_unref(tally->by_place);
    g_ptr_array_unref(tally->rows);
    texts_clear(&tally->titles);
    table_clear(&tally->seen);
    g_free(tally);
}

static void announce(const Tally *tally, const TallyRow *row, TallyChange change, int64_t ns)
{
    if (tally->watcher)
        tally->watcher(tally->watcher_data, row, change, ns);
}

TallyRow *tally_keyed_row(Tally *tally, TallyRow *parent, const char *key, const char *title,
                          TallyRowKind kind)
{
    assert(!parent || parent->kind <= ROW_LEVEL);
    TallyRow wanted = { parent, key, title, kind, .index = tally->rows->len };
    TallyRow *row = g_hash_table_lookup(tally->by_place, &wanted);
    bool is_open = parent && kind <= ROW_FACT;
    if (!row && is_open && parent->open_rows >= tally->most_rows) {
        wanted.key = wanted.title = TALLY_REST;
        wanted.is_rest = true;
        row = g_hash_table_lookup(tally->by_place, &wanted);
    }
    if (row)
        return row;
    if (is_open)
        parent->open_rows++;
    wanted.key = texts_keep(&tally->titles, wanted.key);
    wanted.title = texts_keep(&tally->titles, wanted.title);
    row = g_memdup2(&wanted, sizeof wanted);
    g_ptr_array_add(tally->rows, row);
    g_hash_table_add(tally->by_place, row);
    announce(tally, row, TALLY_ROW_ADDED, 0);
    return row;
}

TallyRow *tally_row(Tally *tally, TallyRow *parent, const char *title, TallyRowKind kind)
{
    return tally_keyed_row(tally, parent, title, title, kind);
}

void tally_add_one(Tally *tally, TallyRow *row)
{
    row->count++;
    announce(tally, row, TALLY_ROW_COUNTED, 0);
}

TallyRow *tally_count(Tally *tally, TallyRow *parent, const char *title, TallyRowKind kind)
{
    TallyRow *row = tally_row(tally, parent, title, kind);
    tally_add_one(tally, row);
    return row;
}

void tally_raise(Tally *tally, TallyRow *row, uint64_t count)
{
    row->count = MAX(row->count, count);
    announce(tally, row, TALLY_ROW_RAISED, 0);
}

bool tally_is_new(Tally *tally, uint32_t topic, uint32_t id)
{
    return !table_set(&tally->seen, key_of_pair(topic, id), true);
}

bool tally_has_seen(const Tally *tally, uint32_t topic, uint32_t id)
{
    return table_get(&tally->seen, key_of_pair(topic, id)) != 0;
}

void tally_add_time(Tally *tally, TallyRow *row, int64_t ns)
{
    assert(ns >= 0);
    row->ns += MIN(ns, INT64_MAX - row->ns);
    row->times++;
    announce(tally, row, TALLY_ROW_TIMED, ns);
}

const GPtrArray *tally_rows(const Tally *tally)
{
    return tally->rows;
}

static int depth_of(const TallyRow *row)
{
    int depth = 0;
    for (; row->parent; row = row->parent)
        depth++;
    return depth;
}

/* Two rows are ordered as their ancestors are, at the level where those part. */
static int compare_places(gconstpointer left, gconstpointer right)
{
    const TallyRow *one = *(TallyRow *const *)left, *other = *(TallyRow *const *)right;
    int deeper_by = depth_of(one) - depth_of(other);
    for (int i = 0; i < deeper_by; i++)
        one = one->parent;
    for (int i = 0; i > deeper_by; i--)
        other = other->parent;
    if (one == other)
        return deeper_by;
    while (one->parent != other->parent) {
        one = one->parent;
        other = other->parent;
    }
    return strcmp(one->title, other->title);
}

GPtrArray *tally_sorted_rows(const Tally *tally)
{
    GPtrArray *rows = g_ptr_array_sized_new(tally->rows->len);
    g_ptr_array_extend(rows, tally->rows, NULL, NULL);
    g_ptr_array_sort(rows, compare_places);
    return rows;
}
