/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/filter.h"

void filter_add_string(GString *filter, const char *value)
{
    g_string_append_c(filter, '"');
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            g_string_append_c(filter, '\\');
        g_string_append_c(filter, *value);
    }
    g_string_append_c(filter, '"');
}
