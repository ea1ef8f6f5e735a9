/* A tracker's array, indexed by an id. Every row exists and is zero until it is written, so a
 * tracker can keep a row for each event or process and pay only for the pages that it uses.
 * Rows never move. Row 0 stays zero, so following a missing id gives further missing ids.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <assert.h>
#include <glib.h>
#include <stdint.h>

#define ROWS_IN_PAGE 1024
#define LARGEST_ROW 128

/* A zeroed Rows is empty. */
typedef struct {
    char **pages; /* NULL where no row of a page has been written */
    uint32_t page_count;
    uint32_t last_id; /* the latest that rows_new_id gave */
} Rows;

void rows_clear(Rows *rows);

/* For the tracker that hands out the ids of these rows. */
static inline uint32_t rows_new_id(Rows *rows)
{
    return ++rows->last_id;
}

/* Defines two functions with typed arguments for the member `rows` of a `Tracker`:
 * `read(tracker, id)` gives a row to look at, and `edit(tracker, id)` one to change.
 * What `read` gives for a row that was never written does not show later changes. */
#define ROW_ACCESSORS(Tracker, rows, Id, Row, read, edit)                                          \
    G_GNUC_UNUSED static inline const Row *read(const Tracker *tracker, Id id)                     \
    {                                                                                              \
        return rows_read(&tracker->rows, sizeof(Row), id);                                         \
    }                                                                                              \
    G_GNUC_UNUSED static inline Row *edit(Tracker *tracker, Id id)                                 \
    {                                                                                              \
        return rows_edit(&tracker->rows, sizeof(Row), id);                                         \
    }                                                                                              \
    static_assert(sizeof(Row) <= LARGEST_ROW, "rows_blank must be able to stand for any row")

/* The rest serves those accessors. */

extern const int64_t rows_blank[LARGEST_ROW / sizeof(int64_t)];

char *rows_add_page(Rows *rows, size_t row_size, uint32_t number);

static inline char *rows_page_of(const Rows *rows, uint32_t id)
{
    return id / ROWS_IN_PAGE < rows->page_count ? rows->pages[id / ROWS_IN_PAGE] : NULL;
}

static inline const void *rows_read(const Rows *rows, size_t row_size, uint32_t id)
{
    const char *page = rows_page_of(rows, id);
    return page ? (const void *)(page + id % ROWS_IN_PAGE * row_size) : rows_blank;
}

static inline void *rows_edit(Rows *rows, size_t row_size, uint32_t id)
{
    assert(id != 0);
    char *page = rows_page_of(rows, id);
    if (G_UNLIKELY(!page))
        page = rows_add_page(rows, row_size, id / ROWS_IN_PAGE);
    return page + id % ROWS_IN_PAGE * row_size;
}
