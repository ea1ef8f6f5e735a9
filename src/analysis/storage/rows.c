/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/storage/rows.h"

const int64_t rows_blank[LARGEST_ROW / sizeof(int64_t)];

void rows_clear(Rows *rows)
{
    for (uint32_t i = 0; i < rows->page_count; i++)
        g_free(rows->pages[i]);
    g_free(rows->pages);
    *rows = (Rows){ 0 };
}

char *rows_add_page(Rows *rows, size_t row_size, uint32_t number)
{
    if (number >= rows->page_count) {
        uint32_t count = MAX(number + 1, 2 * rows->page_count);
        rows->pages = g_renew(char *, rows->pages, count);
        while (rows->page_count < count)
            rows->pages[rows->page_count++] = NULL;
    }
    return rows->pages[number] = g_malloc0_n(ROWS_IN_PAGE, row_size);
}
