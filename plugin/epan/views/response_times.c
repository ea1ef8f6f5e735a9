/* Statistics > Service Response Time: a row for each server and request tag.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/views.h"

#include <epan/srt_table.h>

typedef struct {
    wmem_map_t *rows;
    wmem_map_t *counted; /* requests, since a filter may pass any number of their frames */
    int latest_row;
} Index;

static void start_table(struct register_srt *registration _U_, GArray *tables)
{
    /* Wireshark says nothing when it frees a table, so the index of its rows must outlive it. */
    Index *index = wmem_new0(wmem_epan_scope(), Index);
    index->rows = wmem_map_new(wmem_epan_scope(), g_str_hash, g_str_equal);
    init_srt_table("Erlang requests", NULL, tables, 0, "Server and request", NULL, index);
}

static bool is_new(const srt_stat_table *table, uint32_t request)
{
    Index *index = table->table_specific_data;
    /* Nor does it say when it empties one, for another filter or file. */
    if (!index->counted || table->procedures[index->latest_row].stats.num == 0)
        index->counted = wmem_map_new(wmem_file_scope(), g_direct_hash, g_direct_equal);
    return !wmem_map_insert(index->counted, GUINT_TO_POINTER(request), index);
}

static tap_packet_status add_request(void *data, packet_info *pinfo, epan_dissect_t *edt _U_,
                                     const void *tapped, tap_flags_t flags _U_)
{
    const Findings *found = &((const EventFrame *)tapped)->findings;
    srt_stat_table *table = g_array_index(((srt_data_t *)data)->srt_array, srt_stat_table *, 0);
    Index *index = table->table_specific_data;
    if (found->reply_time == NO_DURATION || !is_new(table, found->request))
        return TAP_PACKET_DONT_REDRAW;
    char *title =
        wmem_strdup_printf(pinfo->pool, "%s %s", found->server ? found->server : "(unknown)",
                           found->request_tag ? found->request_tag : "(untagged)");
    int *row = wmem_map_lookup(index->rows, title);
    if (!row) {
        row = wmem_memdup(wmem_epan_scope(), &table->num_procs, sizeof *row);
        init_srt_table_row(table, *row, title);
        wmem_map_insert(index->rows, wmem_strdup(wmem_epan_scope(), title), row);
    }
    nstime_t asked, waited = compat_nstime(found->reply_time);
    nstime_delta(&asked, &pinfo->abs_ts, &waited);
    add_srt_table_data(table, index->latest_row = *row, &asked, pinfo);
    return TAP_PACKET_REDRAW;
}

void response_times_register(int protocol)
{
    register_srt_table(protocol, EVENT_TAP, 1, add_request, start_table, NULL);
}
