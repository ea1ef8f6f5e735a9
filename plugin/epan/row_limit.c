/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/row_limit.h"

static unsigned most_rows = 5000;

void row_limit_register(module_t *preferences)
{
    prefs_register_uint_preference(
        preferences, "max_rows", "Most rows in a view",
        "Beyond this many processes, functions, tags or different problems of one kind, the rest "
        "share one row. 0 is no limit, which can be very slow.",
        10, &most_rows);
}

unsigned row_limit(void)
{
    return most_rows > 0 ? most_rows : UINT_MAX;
}
