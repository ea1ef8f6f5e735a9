/* Both dissectors and every view, inside libwireshark.
 * The first byte holds the options below. The rest is a trace file, or what was sent to a port.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "listeners.h"

#include "event/record.h"
#include "framing/capture.h"

#include <epan/column-info.h>
#include <epan/column.h>
#include <epan/packet.h>
#include <wiretap/wtap.h>

/* The seeds in tests/fuzz/run and the saved corpus depend on these values. */
enum {
    OPTION_NETWORK = 1 << 0,     /* terms on a port, as Decode As reaches them */
    OPTION_SPLIT = 1 << 1,       /* on a port, TCP segments instead of one datagram */
    OPTION_SNAPPED = 1 << 2,     /* each packet loses its end, as by editcap -s */
    OPTION_ONE_PASS = 1 << 3,    /* the first pass shows everything, as in tshark without -2 */
    OPTION_NO_ANALYSIS = 1 << 4, /* the preference erltrace.analysis is off */
};

#define PORT 4711
#define SEGMENT_SIZE 61
#define SNAPPED_SIZE 90

/* A filter on identifiers alone takes a shortcut that builds no tree, so it stands by itself. */
static const char *const filter_texts[] = {
    "erlterm.pid.local contains \"1\" || erlterm.ref",
    "erlterm.integer > 9 || erltrace.sent_in || erltrace.message.tag contains \"e\"",
};
static dfilter_t *filters[G_N_ELEMENTS(filter_texts)];
static dfilter_t *exception_filter;

static void start(void)
{
    host_start();
    dissector_change_uint("udp.port", PORT, find_dissector("erlterm"));
    dissector_change_uint("tcp.port", PORT, find_dissector("erlterm"));
    host_set_preference("erlterm.records:" RECORDS_FOLDER);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        filters[i] = host_compile_filter(filter_texts[i]);
    /* The protocols above a socket may raise them, on bytes that are not theirs. */
    exception_filter = host_compile_filter(
        "(_ws.malformed.expert || _ws.short || _ws.unreassembled) && !tcp && !udp");
}

static void add_packet(Capture *capture, GByteArray *packet, uint32_t length_on_wire, int64_t ns,
                       uint8_t options)
{
    if (options & OPTION_SNAPPED)
        g_byte_array_set_size(packet, MIN(packet->len, SNAPPED_SIZE));
    capture_add(capture, packet, length_on_wire, ns);
}

static Capture *open_trace(const uint8_t *bytes, size_t size, uint8_t options)
{
    Capture *capture = capture_open(WTAP_ENCAP_WIRESHARK_UPPER_PDU);
    g_autoptr(GArray) frames = frames_of(bytes, size, false);
    for (guint i = 0; i < frames->len; i++) {
        const TraceFrame *frame = &g_array_index(frames, TraceFrame, i);
        uint8_t header[TRACE_MOST_CAPTURE_HEADER];
        size_t header_size = trace_capture_header(header, frame);
        g_autoptr(GByteArray) packet = g_byte_array_new();
        g_byte_array_append(packet, header, (guint)header_size);
        g_byte_array_append(packet, frame->bytes, (guint)frame->size);
        add_packet(capture, packet, trace_capture_length(frame, header_size),
                   trace_frame_time(frame).ns, options);
    }
    return capture;
}

/* Appends 16-bit numbers in network order. */
static void append_words(GByteArray *packet, const uint16_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_byte_array_append(packet, (const uint8_t *)&(uint16_t){ GUINT16_TO_BE(words[i]) }, 2);
}

/* An IPv4 packet on loopback. The checksums are 0, since Wireshark does not check them. */
static GByteArray *ip_packet(bool is_tcp, size_t offset, const uint8_t *payload, size_t size)
{
    const uint16_t udp[] = { 50000, PORT, (uint16_t)(8 + size), 0 };
    const uint16_t tcp[] = { 50000, PORT, 0, (uint16_t)offset, 0, 0, 0x5010, 0xffff, 0, 0 };
    uint16_t length = (uint16_t)(20 + (is_tcp ? sizeof tcp : sizeof udp) + size);
    uint16_t lifetime_and_protocol = 64 << 8 | (is_tcp ? 6 : 17);
    const uint16_t ip[] = { 0x4500, length, 0, 0, lifetime_and_protocol, 0, 0x7f00, 1, 0x7f00, 1 };
    GByteArray *packet = g_byte_array_new();
    append_words(packet, ip, G_N_ELEMENTS(ip));
    append_words(packet, is_tcp ? tcp : udp, is_tcp ? G_N_ELEMENTS(tcp) : G_N_ELEMENTS(udp));
    return g_byte_array_append(packet, payload, (guint)size);
}

static Capture *open_network(const uint8_t *bytes, size_t size, uint8_t options)
{
    Capture *capture = capture_open(WTAP_ENCAP_RAW_IP4);
    bool is_tcp = options & OPTION_SPLIT;
    size_t step = is_tcp ? SEGMENT_SIZE : size;
    for (size_t at = 0; at < size; at += step) {
        g_autoptr(GByteArray) packet = ip_packet(is_tcp, at, bytes + at, MIN(step, size - at));
        add_packet(capture, packet, packet->len, 0, options);
    }
    return capture;
}

/* Wireshark writes most labels only when it draws them. */
static void draw_rows(proto_node *row, void *data _U_)
{
    field_info *field = PNODE_FINFO(row);
    char label[ITEM_LABEL_LENGTH];
    if (field->rep)
        REQUIRE(g_utf8_validate(field->rep->representation, -1, NULL));
    else
#if HOST_SINCE(4, 6)
        proto_item_fill_label(field, label, NULL);
#else
        proto_item_fill_label(field, label);
#endif
    proto_tree_children_foreach(row, draw_rows, NULL);
}

static void draw_packet(epan_dissect_t *packet, void *data _U_)
{
    column_info *columns = packet->pi.cinfo;
    proto_tree_children_foreach(packet->tree, draw_rows, NULL);
    for (int i = 0; i < (int)columns->num_cols; i++)
        REQUIRE(g_utf8_validate(get_column_text(columns, i), -1, NULL));
}

static void show_everything(Capture *capture, const char *syntax)
{
    host_set_preference(syntax);
    Listeners *listeners = listeners_open();
    capture_dissect(
        capture,
        &(Pass){ .visible_tree = true, .columns = true, .taps = true, .inspect = draw_packet });
    listeners_close(listeners);
}

static void open_context_menu(epan_dissect_t *packet, void *data _U_)
{
    require_valid_menu_filters(packet);
}

typedef struct {
    dfilter_t *filter;
    GString *verdicts; /* a character for each packet */
} Matches;

static void note_match(epan_dissect_t *packet, void *data)
{
    Matches *matches = data;
    g_string_append_c(matches->verdicts, dfilter_apply_edt(matches->filter, packet) ? 'y' : 'n');
}

static GString *apply_filter(Capture *capture, dfilter_t *filter, bool visible_tree)
{
    Matches matches = { filter, g_string_new(NULL) };
    capture_dissect(capture, &(Pass){ .visible_tree = visible_tree,
                                      .filter = filter,
                                      .inspect = note_match,
                                      .data = &matches });
    return matches.verdicts;
}

/* The dissectors leave out what a filter does not ask for. That must not change what it finds. */
static void require_same_matches_without_tree(Capture *capture, dfilter_t *filter)
{
    g_autoptr(GString) with_tree = apply_filter(capture, filter, true);
    g_autoptr(GString) without_tree = apply_filter(capture, filter, false);
    REQUIRE(g_string_equal(with_tree, without_tree));
}

/* A dissector that names bytes outside its frame is stopped by an exception, and the rest of the
 * frame is not shown. No record, however damaged, may cause that. */
static void require_no_exception(Capture *capture)
{
    g_autoptr(GString) verdicts = apply_filter(capture, exception_filter, true);
    REQUIRE(!strchr(verdicts->str, 'y'));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!filters[0])
        start();
    if (size == 0)
        return 0;
    uint8_t options = bytes[0];
    host_set_preference(options & OPTION_NO_ANALYSIS ? "erltrace.analysis:false"
                                                     : "erltrace.analysis:true");
    g_autoptr(Capture) capture = options & OPTION_NETWORK
                                     ? open_network(bytes + 1, size - 1, options)
                                     : open_trace(bytes + 1, size - 1, options);
    if (options & OPTION_ONE_PASS)
        show_everything(capture, "erlterm.syntax:erlang");
    else
        capture_dissect(capture, &(Pass){ 0 });

    show_everything(capture, "erlterm.syntax:erlang");
    show_everything(capture, "erlterm.syntax:elixir");
    capture_dissect(capture, &(Pass){ .inspect = open_context_menu });
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        require_same_matches_without_tree(capture, filters[i]);
    /* Wireshark's own dissectors for IP, TCP and UDP do raise exceptions, on cut packets. */
    if (!(options & OPTION_NETWORK))
        require_no_exception(capture);
    return 0;
}
