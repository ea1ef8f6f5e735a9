/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/tally.h"

#include <assert.h>
#include <string.h>

struct Tally {
    GPtrArray *rows;
    GHashTable *by_place; /* the same rows, found by their parent and title */
    GStringChunk *titles;
    guint most_rows;
    TallyWatcher *watcher;
    void *watcher_data;
};

static guint hash_place(gconstpointer data)
{
    const TallyRow *row = data;
    return 31 * g_str_hash(row->title) + g_direct_hash(row->parent);
}

static gboolean same_place(gconstpointer one, gconstpointer other)
{
    const TallyRow *left = one, *right = other;
    return left->parent == right->parent && strcmp(left->title, right->title) == 0;
}

Tally *tally_new(guint most_rows, TallyWatcher *watcher, void *data)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .rows = g_ptr_array_new_with_free_func(g_free),
        .by_place = g_hash_table_new(hash_place, same_place),
        .titles = g_string_chunk_new(1 << 12),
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
    g_string_chunk_free(tally->titles);
    g_free(tally);
}

static void announce(const Tally *tally, const TallyRow *row, TallyChange change, int64_t ns)
{
    if (tally->watcher)
        tally->watcher(tally->watcher_data, row, change, ns);
}

TallyRow *tally_row(Tally *tally, TallyRow *parent, const char *title, TallyRowKind kind)
{
    assert(!parent || parent->kind == ROW_GROUP);
    TallyRow wanted = { parent, title, kind, .index = tally->rows->len };
    TallyRow *row = g_hash_table_lookup(tally->by_place, &wanted);
    bool is_open = parent && kind <= ROW_FACT;
    if (!row && is_open && parent->open_rows >= tally->most_rows) {
        wanted.title = TALLY_REST;
        wanted.is_rest = true;
        row = g_hash_table_lookup(tally->by_place, &wanted);
    }
    if (row)
        return row;
    if (is_open)
        parent->open_rows++;
    wanted.title = g_string_chunk_insert_const(tally->titles, wanted.title);
    row = g_memdup2(&wanted, sizeof wanted);
    g_ptr_array_add(tally->rows, row);
    g_hash_table_add(tally->by_place, row);
    announce(tally, row, TALLY_ROW_ADDED, 0);
    return row;
}

TallyRow *tally_count(Tally *tally, TallyRow *parent, const char *title, TallyRowKind kind)
{
    TallyRow *row = tally_row(tally, parent, title, kind);
    row->count++;
    announce(tally, row, TALLY_ROW_COUNTED, 0);
    return row;
}

void tally_add_time(Tally *tally, TallyRow *row, int64_t ns)
{
    assert(ns >= 0);
    row->ns += MIN(ns, INT64_MAX - row->ns);
    announce(tally, row, TALLY_ROW_TIMED, ns);
}

const GPtrArray *tally_rows(const Tally *tally)
{
    return tally->rows;
}
