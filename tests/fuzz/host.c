/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "host.h"

#include <epan/column-info.h>
#include <epan/column.h>
#include <epan/epan.h>
#include <epan/prefs.h>
#include <epan/timestamp.h>
#include <wiretap/wtap.h>
#include <wsutil/filesystem.h>
#include <wsutil/privileges.h>
#include <wsutil/wslog.h>

/* The plugin's entry point. */
void plugin_register(void);

typedef struct {
    uint8_t *bytes; /* of the exact size, so that the sanitizer notices a read past the end */
    wtap_rec record;
    frame_data frame;
} Packet;

struct Capture {
    epan_t *session;
    int encapsulation;
    GPtrArray *packets;
};

static column_info columns;

/* This takes the place of Wireshark's function of the same name, so that it finds no data files.
 * Version 4.0 reads its table of Ethernet vendors anew for each capture and keeps every copy, which
 * allows only a few inputs a second and soon fills the memory. WIRESHARK_DATA_DIR would do the same
 * job, but is ignored for root. */
char *get_datafile_path(const char *name)
{
    return g_build_filename("/nonexistent", name, NULL);
}

void host_start(void)
{
    /* Wireshark cuts small objects from large blocks, inside which ASan sees no overrun. */
    g_setenv("WIRESHARK_DEBUG_WMEM_OVERRIDE", "simple", true);
    /* It would otherwise catch a dissector's misuse of its API, and only show it in the tree. */
    g_setenv("WIRESHARK_ABORT_ON_DISSECTOR_BUG", "1", true);
    g_setenv("WIRESHARK_ABORT_ON_TOO_MANY_ITEMS", "1", true);
    /* The user's preferences and Lua scripts stay out. */
    g_setenv("HOME", "/nonexistent", true);
    g_setenv("WIRESHARK_CONFIG_DIR", "/nonexistent", true);

    ws_log_set_level(LOG_LEVEL_WARNING);
    init_process_policies();
#if HOST_SINCE(4, 6)
    g_free(configuration_init("fuzz_dissector"));
#else
    g_free(configuration_init("fuzz_dissector", NULL));
#endif
    timestamp_set_type(TS_RELATIVE);
    timestamp_set_precision(TS_PREC_AUTO);
    timestamp_set_seconds_type(TS_SECONDS_DEFAULT);
    wtap_init(false);
    plugin_register();
    REQUIRE(epan_init(NULL, NULL, false));
    build_column_format_array(&columns, epan_load_settings()->num_cols, true);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
}

void host_set_preference(const char *setting)
{
    g_autofree char *writable = g_strdup(setting), *error = NULL;
    REQUIRE(prefs_set_pref(writable, &error) == PREFS_SET_OK);
    prefs_apply_all();
}

dfilter_t *host_compile_filter(const char *text)
{
    dfilter_t *filter = NULL;
    if (!dfilter_compile(text, &filter, NULL))
        g_error("Wireshark refuses the filter %s", text);
    return filter;
}

static void free_packet(void *data)
{
    Packet *packet = data;
    frame_data_destroy(&packet->frame);
    g_free(packet->bytes);
    g_free(packet);
}

static const nstime_t *time_of_frame(struct packet_provider_data *provider, uint32_t number)
{
    const GPtrArray *packets = ((const Capture *)provider)->packets;
    if (number == 0 || number > packets->len)
        return NULL;
    return &((const Packet *)packets->pdata[number - 1])->frame.abs_ts;
}

Capture *capture_open(int encapsulation)
{
    static const struct packet_provider_funcs provider = { .get_frame_ts = time_of_frame };
    Capture *capture = g_new0(Capture, 1);
    capture->encapsulation = encapsulation;
    capture->packets = g_ptr_array_new_with_free_func(free_packet);
    capture->session = epan_new((struct packet_provider_data *)capture, &provider);
    return capture;
}

void capture_close(Capture *capture)
{
    g_ptr_array_unref(capture->packets);
    epan_free(capture->session);
    g_free(capture);
}

void capture_add(Capture *capture, const GByteArray *bytes, uint32_t length_on_wire, int64_t ns)
{
    Packet *packet = g_new0(Packet, 1);
    wtap_rec *record = &packet->record;
    packet->bytes = g_memdup2(bytes->data, bytes->len);
    record->rec_type = REC_TYPE_PACKET;
    record->presence_flags = WTAP_HAS_TS | WTAP_HAS_CAP_LEN;
    record->tsprec = WTAP_TSPREC_NSEC;
    record->ts = (nstime_t){ .secs = ns / 1000000000, .nsecs = (int)(ns % 1000000000) };
    record->rec_header.packet_header.pkt_encap = capture->encapsulation;
    record->rec_header.packet_header.caplen = bytes->len;
    record->rec_header.packet_header.len = length_on_wire;
#if HOST_SINCE(4, 6)
    record->rec_type_name = "Packet";
    record->data =
        (Buffer){ .data = packet->bytes, .allocated = bytes->len, .first_free = bytes->len };
#endif
    g_ptr_array_add(capture->packets, packet);
    frame_data_init(&packet->frame, capture->packets->len, record, 0, 0);
}

static void run_dissectors(epan_dissect_t *dissection, Packet *packet, const Pass *pass)
{
    column_info *wanted_columns = pass->columns ? &columns : NULL;
#if HOST_SINCE(4, 6)
    (pass->taps ? epan_dissect_run_with_taps
                : epan_dissect_run)(dissection, WTAP_FILE_TYPE_SUBTYPE_UNKNOWN, &packet->record,
                                    &packet->frame, wanted_columns);
#else
    tvbuff_t *tvb =
        tvb_new_real_data(packet->bytes, packet->frame.cap_len, (int)packet->frame.pkt_len);
    (pass->taps ? epan_dissect_run_with_taps
                : epan_dissect_run)(dissection, WTAP_FILE_TYPE_SUBTYPE_UNKNOWN, &packet->record,
                                    tvb, &packet->frame, wanted_columns);
#endif
    if (pass->columns)
        epan_dissect_fill_in_columns(dissection, false, true);
}

void capture_dissect(Capture *capture, const Pass *pass)
{
    nstime_t elapsed = NSTIME_INIT_ZERO;
    const frame_data *first = NULL, *previous = NULL;
    uint32_t total_size = 0;
    for (guint i = 0; i < capture->packets->len; i++) {
        Packet *packet = capture->packets->pdata[i];
        epan_dissect_t *dissection = epan_dissect_new(
            capture->session, pass->visible_tree || pass->filter, pass->visible_tree);
        if (pass->filter)
            epan_dissect_prime_with_dfilter(dissection, pass->filter);
        frame_data_set_before_dissect(&packet->frame, &elapsed, &first, previous);
        run_dissectors(dissection, packet, pass);
        if (pass->inspect)
            pass->inspect(dissection, pass->data);
        frame_data_set_after_dissect(&packet->frame, &total_size);
        previous = &packet->frame;
        epan_dissect_free(dissection);
    }
}
