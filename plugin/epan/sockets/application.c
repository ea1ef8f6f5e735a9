/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/sockets/application.h"

#include <epan/dissectors/packet-tcp.h>

/* Wireshark's dissector for each protocol that we recognise: by its name, or else by its port. That
 * of MQTT fails on a length in two parts, and that of AMQP tells the version by a whole frame. */
static const struct {
    const char *name;
    uint16_t port;
    bool needs_whole_frames;
} dissectors[WIRE_COUNT] = {
    [WIRE_HTTP] = { .name = "http-over-tcp" },
    [WIRE_HTTP2] = { .name = "http2" },
    [WIRE_WEBSOCKET] = { .name = "websocket" },
    [WIRE_MQTT] = { .port = 1883, .needs_whole_frames = true },
    [WIRE_POSTGRESQL] = { .port = 5432 },
    [WIRE_MYSQL] = { .port = 3306 },
    [WIRE_REDIS] = { .port = 6379 },
    [WIRE_AMQP] = { .port = 5672, .needs_whole_frames = true },
};

/* The ports of protocols over TLS, each with the port that the protocol has without it. */
static const struct {
    uint16_t secure, clear;
} port_pairs[] = {
    { 443, 80 },  { 465, 25 },    { 636, 389 },   { 853, 53 },    { 993, 143 },
    { 995, 110 }, { 5061, 5060 }, { 5223, 5222 }, { 5671, 5672 }, { 8883, 1883 },
};

static dissector_handle_t own_handle, tls_handle, data_handle, handles[WIRE_COUNT];
static dissector_table_t tcp_ports;

/* TCP passes its subdissectors nothing of its caller's. */
static const SocketFindings *expected;

static dissector_handle_t default_of_port(uint32_t port)
{
    return dissector_get_default_uint_handle("tcp.port", port);
}

static bool is_set_by_user(uint32_t port)
{
    return dissector_get_uint_handle(tcp_ports, port) != default_of_port(port);
}

/* For a port that Wireshark would take for TLS. NULL for any other. */
static dissector_handle_t clear_twin_of(uint32_t port)
{
    for (size_t i = 0; i < G_N_ELEMENTS(port_pairs); i++) {
        if (port_pairs[i].secure == port && default_of_port(port_pairs[i].clear))
            return default_of_port(port_pairs[i].clear);
    }
    return default_of_port(port) == tls_handle ? data_handle : NULL;
}

/* NULL leaves the choice to TCP. Gives the server's port, by which dissectors tell the direction.
 */
static dissector_handle_t choose(const packet_info *pinfo, uint32_t *server_port)
{
    *server_port = expected->is_from_client ? pinfo->destport : pinfo->srcport;
    if (expected->is_adrift)
        return data_handle;
    if (expected->protocol)
        return handles[expected->protocol];
    *server_port = MIN(pinfo->srcport, pinfo->destport);
    return clear_twin_of(*server_port);
}

/* How many of the bytes can be decoded now. TCP is to bring the rest again, with what follows. */
static int count_ready(tvbuff_t *tvb, packet_info *pinfo)
{
    int size = (int)tvb_captured_length(tvb);
    WireFrames frames = { 0, expected->is_held ? WIRE_SIZE_UNTOLD : 0 };
    if (dissectors[expected->protocol].needs_whole_frames && !expected->is_held &&
        !expected->is_adrift)
        frames = wire_find_frames(expected->protocol,
                                  (WireBytes){ tvb_get_ptr(tvb, 0, size), (size_t)size });
    if (!frames.unfinished || !pinfo->can_desegment)
        return size;
    uint64_t missing = frames.unfinished - ((size_t)size - frames.whole);
    pinfo->desegment_offset = (int)frames.whole;
    pinfo->desegment_len = (uint32_t)MIN(missing, DESEGMENT_ONE_MORE_SEGMENT);
    return (int)frames.whole;
}

/* Bytes that were held may have turned out to start nothing. TCP brings them along all the same. */
static int count_stray(tvbuff_t *tvb, const struct tcpinfo *tcp)
{
    uint32_t count = tcp ? expected->first_message + FIRST_SEQUENCE - tcp->seq : 0;
    return count < tvb_captured_length(tvb) ? (int)count : 0;
}

static int dissect(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *tcp_info)
{
    /* TCP has written its line, and a protocol that only appends to Info would leave that there. */
    col_clear(pinfo->cinfo, COL_INFO);
    if (!expected || (!expected->is_adrift &&
                      (is_set_by_user(pinfo->srcport) || is_set_by_user(pinfo->destport))))
        return 0;
    uint32_t server_port, port_before = pinfo->match_uint;
    dissector_handle_t handle = choose(pinfo, &server_port);
    if (!handle && !(expected->is_held && pinfo->can_desegment))
        return 0;
    /* Wireshark counts this down for each dissector, and we only stand in for the real one. */
    pinfo->can_desegment = pinfo->saved_can_desegment;
    int stray = count_stray(tvb, tcp_info);
    int ready = count_ready(tvb_new_subset_remaining(tvb, stray), pinfo);
    pinfo->match_uint = server_port;
    /* WebSocket's caller is HTTP as a rule, and from 4.6 on it takes any data for HTTP's. */
    void *data = handle == handles[WIRE_WEBSOCKET] ? NULL : tcp_info;
    if (ready > 0)
        call_dissector_with_data(handle, tvb_new_subset_length(tvb, stray, ready), pinfo, tree,
                                 data);
    pinfo->match_uint = port_before;
    if (pinfo->desegment_len)
        pinfo->desegment_offset += stray;
    return (int)tvb_captured_length(tvb);
}

void application_handoff(void)
{
    /* With no protocol, it adds no layer to frame.protocols. */
    own_handle = create_dissector_handle(dissect, -1);
    tls_handle = find_dissector("tls");
    data_handle = find_dissector("data");
    tcp_ports = find_dissector_table("tcp.port");
}

/* Other protocols may register their ports after our handoff. */
static void find_handles(void)
{
    for (WireProtocol each = WIRE_HTTP; each < WIRE_COUNT; each++)
        handles[each] = dissectors[each].name ? find_dissector(dissectors[each].name)
                                              : default_of_port(dissectors[each].port);
}

void application_attach(conversation_t *conversation)
{
    if (!handles[WIRE_HTTP])
        find_handles();
    conversation_set_dissector(conversation, own_handle);
}

void application_expect(const SocketFindings *socket)
{
    expected = socket;
}
