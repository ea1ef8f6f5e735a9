/* A tree of titled rows with counts and times, which a statistic fills in frame by frame.
 * It can be read when it is finished, or watched while it grows, as Wireshark's views need.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The titles of the first four kinds come from the trace, so there can be any number of them. */
typedef enum {
    ROW_GROUP, /* a count, with rows below it */
    ROW_LEVEL, /* a group whose count leaves out those of the rows below it */
    ROW_ITEM,  /* a count */
    ROW_FACT,  /* its title says it all */
    ROW_COUNT, /* a count with a title of ours */
    ROW_TIME,  /* a sum of durations, with a title of ours */
} TallyRowKind;

/* The title of the row that stands for all those beyond the limit. */
#define TALLY_REST "(others, beyond erltrace.max_rows)"

typedef struct TallyRow TallyRow;
struct TallyRow {
    TallyRow *parent; /* NULL at the top */
    const char *key;  /* tells it from the other rows there */
    const char *title;
    TallyRowKind kind;
    guint index;     /* in tally_rows */
    guint open_rows; /* how many rows of the first four kinds are below it */
    bool is_rest;
    uint64_t count;
    int64_t ns;     /* the sum of the durations that it was given */
    uint64_t times; /* how many those were */
};

typedef enum {
    TALLY_ROW_ADDED,
    TALLY_ROW_COUNTED,
    TALLY_ROW_RAISED,
    TALLY_ROW_TIMED,
} TallyChange;

/* Is told of each change after it is made. `ns` is the duration that a row was just given. */
typedef void TallyWatcher(void *data, const TallyRow *row, TallyChange change, int64_t ns);

typedef struct Tally Tally;

/* Below any one row, only the first `most_rows` titles from the trace get rows of their own.
 * `watcher` may be NULL. */
Tally *tally_new(guint most_rows, TallyWatcher *watcher, void *data);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* The row with this title below `parent`. If it is new, it is added or taken for the rest. */
TallyRow *tally_row(Tally *tally, TallyRow *parent, const char *title, TallyRowKind kind);

/* The same for a row whose title follows the syntax, which can change during a single pass. The row
 * is found by its key, and keeps its first title. */
TallyRow *tally_keyed_row(Tally *tally, TallyRow *parent, const char *key, const char *title,
                          TallyRowKind kind);

/* Like tally_row, and counts the row once. */
TallyRow *tally_count(Tally *tally, TallyRow *parent, const char *title, TallyRowKind kind);

void tally_add_one(Tally *tally, TallyRow *row);
void tally_add_time(Tally *tally, TallyRow *row, int64_t ns);

/* For a row whose count is the highest of several, and not a sum. */
void tally_raise(Tally *tally, TallyRow *row, uint64_t count);

/* For what must count once, though it shows in many frames. `topic` keeps apart the ids of
 * different things. The first of these also notes that the thing has now been seen. */
bool tally_is_new(Tally *tally, uint32_t topic, uint32_t id);
bool tally_has_seen(const Tally *tally, uint32_t topic, uint32_t id);

/* All TallyRows, in the order in which they were added. Each comes after its parent. */
const GPtrArray *tally_rows(const Tally *tally);

/* The same with the rows below each row directly after it, by their titles. The caller frees the
 * array. */
GPtrArray *tally_sorted_rows(const Tally *tally);
