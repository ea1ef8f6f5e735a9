/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/sockets/application.h"

/* Wireshark's dissector for each protocol that we recognise: by its name, or else by its port. */
static const struct {
    const char *name;
    uint16_t port;
} dissectors[WIRE_COUNT] = {
    [WIRE_HTTP] = { "http-over-tcp", 0 },  [WIRE_HTTP2] = { "http2", 0 },
    [WIRE_WEBSOCKET] = { "websocket", 0 }, [WIRE_MQTT] = { NULL, 1883 },
    [WIRE_POSTGRESQL] = { NULL, 5432 },    [WIRE_MYSQL] = { NULL, 3306 },
    [WIRE_REDIS] = { NULL, 6379 },         [WIRE_AMQP] = { NULL, 5672 },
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
    if (is_set_by_user(pinfo->srcport) || is_set_by_user(pinfo->destport))
        return NULL;
    if (expected->protocol)
        return handles[expected->protocol];
    *server_port = MIN(pinfo->srcport, pinfo->destport);
    return clear_twin_of(*server_port);
}

static int dissect(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *tcp_info)
{
    uint32_t server_port, port_before = pinfo->match_uint;
    dissector_handle_t handle = expected ? choose(pinfo, &server_port) : NULL;
    if (!handle)
        return 0;
    pinfo->match_uint = server_port;
    /* Wireshark counts this down for each dissector, and we only stand in for the real one. */
    pinfo->can_desegment = pinfo->saved_can_desegment;
    call_dissector_with_data(handle, tvb, pinfo, tree, tcp_info);
    pinfo->match_uint = port_before;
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
