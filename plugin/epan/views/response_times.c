/* Statistics > Service Response Time: a row for each server and request tag.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/erlterm.h"
#include "epan/row_limit.h"
#include "epan/views/view.h"
#include "report/statistics/statistics.h"
#include "syntax/escape.h"

#include <epan/srt_table.h>

/* A server and a tag, each of which may be as long as an atom. */
#define TITLE_SIZE (2 * ETF_NAME_SIZE + 1)

typedef struct {
    wmem_map_t *rows; /* from a title in Erlang's syntax to the number of its row */
    wmem_map_t
        *counted;   /* the requests so far, since a filter may pass any number of their frames */
    int latest_row; /* the one that was last added to */
} Index;

static void start_table(struct register_srt *registration _U_, GArray *tables)
{
    /* Wireshark does not tell us when it frees a table, so the index lives until Wireshark ends. */
    Index *row_index = wmem_new0(wmem_epan_scope(), Index);
    row_index->rows = wmem_map_new(wmem_epan_scope(), g_str_hash, g_str_equal);
    init_srt_table("Erlang requests", NULL, tables, 0, "Server and request", NULL, row_index);
}

static bool is_new(const srt_stat_table *table, FrameNumber request)
{
    Index *row_index = table->table_specific_data;
    /* Wireshark does not tell us either when it empties a table, for another filter or file.
     * That shows in a row which we have added to, and which is now empty. */
    if (!row_index->counted || table->procedures[row_index->latest_row].stats.num == 0)
        row_index->counted = wmem_map_new(wmem_file_scope(), g_direct_hash, g_direct_equal);
    return !wmem_map_insert(row_index->counted, GUINT_TO_POINTER(request), row_index);
}

static tap_packet_status add_request(void *data, packet_info *pinfo, epan_dissect_t *edt _U_,
                                     const void *tapped, tap_flags_t flags _U_)
{
    const RequestFindings *request = &((const ReportFrame *)tapped)->found.request;
    srt_stat_table *table = g_array_index(((srt_data_t *)data)->srt_array, srt_stat_table *, 0);
    Index *row_index = table->table_specific_data;
    if (request->reply_time == NO_DURATION || !is_new(table, request->request_in))
        return TAP_PACKET_DONT_REDRAW;
    TEXT_ON_STACK(plain, TITLE_SIZE);
    statistics_add_request_title(&plain, request, &etf_plain_style);
    const char *key = text_string(&plain);
    int *row = wmem_map_lookup(row_index->rows, key);
    bool is_rest = !row && (unsigned)table->num_procs >= row_limit();
    if (is_rest)
        row = wmem_map_lookup(row_index->rows, key = TALLY_REST);
    if (!row) {
        EtfStyle style = erlterm_style((EtfAtom){ 0 });
        TEXT_ON_STACK(title, TITLE_SIZE);
        statistics_add_request_title(&title, request, &style);
        row = wmem_memdup(wmem_epan_scope(), &table->num_procs, sizeof *row);
        init_srt_table_row(table, *row, is_rest ? key : text_string(&title));
        wmem_map_insert(row_index->rows, wmem_strdup(wmem_epan_scope(), key), row);
    }
    /* Wireshark takes the time from the request to this frame, so we make up a start to suit. */
    nstime_t asked, waited = compat_nstime(request->reply_time);
    nstime_delta(&asked, &pinfo->abs_ts, &waited);
    add_srt_table_data(table, row_index->latest_row = *row, &asked, pinfo);
    return TAP_PACKET_REDRAW;
}

void response_times_register(int protocol)
{
    register_srt_table(protocol, EVENT_TAP, 1, add_request, start_table, NULL);
}
