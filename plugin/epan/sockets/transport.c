/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/sockets/transport.h"

#include "epan/columns.h"
#include "epan/sockets/application.h"
#include "epan/sockets/tap_addresses.h"
#include "report/lines/wire_line.h"

#include <epan/conversation.h>
#include <epan/dissectors/packet-tcp.h>
#include <epan/exceptions.h>
#include <epan/show_exception.h>

#define TCP_HEADER_SIZE 20
#define UDP_HEADER_SIZE 8

enum {
    IP_NUMBER_OF_TCP = 6,
    IP_NUMBER_OF_UDP = 17,
};

static ws_bool enabled = true;
static dissector_handle_t tcp_handle, udp_handle;
static int data_protocol;

/* Wireshark's own fields for a packet's source, destination and either. */
typedef struct {
    int source, destination, either;
} AddressFields;

static AddressFields ipv4_fields, ipv6_fields;

void transport_register(module_t *preferences)
{
    prefs_register_bool_preference(preferences, "sockets", "Decode what goes over sockets",
                                   "Hand the bytes that processes read and write to Wireshark's "
                                   "own protocols. This needs \"Connect events\".",
                                   &enabled);
    tap_addresses_register();
}

void transport_handoff(void)
{
    tcp_handle = dissector_get_default_uint_handle("ip.proto", IP_NUMBER_OF_TCP);
    udp_handle = dissector_get_default_uint_handle("ip.proto", IP_NUMBER_OF_UDP);
    data_protocol = proto_get_id_by_filter_name("data");
    ipv4_fields = (AddressFields){ proto_registrar_get_id_byname("ip.src"),
                                   proto_registrar_get_id_byname("ip.dst"),
                                   proto_registrar_get_id_byname("ip.addr") };
    ipv6_fields = (AddressFields){ proto_registrar_get_id_byname("ipv6.src"),
                                   proto_registrar_get_id_byname("ipv6.dst"),
                                   proto_registrar_get_id_byname("ipv6.addr") };
    application_handoff();
}

bool transport_applies(const EventFrame *frame)
{
    return frame->report.found.socket_part != SOCKET_PART_NONE && enabled;
}

static unsigned header_size(const SocketFindings *found)
{
    return found->is_datagram ? UDP_HEADER_SIZE : TCP_HEADER_SIZE;
}

SocketFrame transport_prepare(const EventFrame *frame)
{
    const ReportFrame *report = &frame->report;
    SocketFrame socket = { analysis_socket(report->analysis, report->number), NULL };
    if (socket.found.part != SOCKET_PART_DATA && socket.found.part != SOCKET_PART_END)
        return socket;
    unsigned header = header_size(&socket.found);
    socket.packet = wmem_alloc0(frame->pinfo->pool, header + (size_t)socket.found.size);
    if (socket.found.size > 0) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        report_add_socket_bytes(bytes, report, &socket.found);
        if (bytes->len == socket.found.size)
            memcpy(socket.packet + header, bytes->data, bytes->len);
    }
    return socket;
}

address transport_address(packet_info *pinfo, const SocketEndpoint *endpoint)
{
    address host;
    alloc_address_wmem(pinfo->pool, &host, endpoint->address_size == IPV4_SIZE ? AT_IPv4 : AT_IPv6,
                       endpoint->address_size, endpoint->address);
    return host;
}

/* Makes `pinfo` that of a packet between the two endpoints. */
static void set_endpoints(packet_info *pinfo, const SocketFindings *found)
{
    bool is_read = found->direction == SOCKET_READ;
    const SocketEndpoint *from = is_read ? &found->remote : &found->local;
    const SocketEndpoint *to = is_read ? &found->local : &found->remote;
    pinfo->src = pinfo->net_src = transport_address(pinfo, from);
    pinfo->dst = pinfo->net_dst = transport_address(pinfo, to);
    pinfo->srcport = from->port;
    pinfo->destport = to->port;
}

static void put_number(uint8_t *at, int size, uint32_t number)
{
    for (; size > 0; number >>= 8)
        at[--size] = (uint8_t)number;
}

static void write_header(uint8_t *header, const packet_info *pinfo, const SocketFindings *found)
{
    put_number(header, 2, pinfo->srcport);
    put_number(header + 2, 2, pinfo->destport);
    if (found->is_datagram) {
        put_number(header + 4, 2, UDP_HEADER_SIZE + found->size);
        put_number(header + 6, 2, UINT16_MAX); /* over IPv6, a checksum of 0 is an error */
        return;
    }
    put_number(header + 4, 4, found->sequence + FIRST_SEQUENCE);
    put_number(header + 8, 4, found->acknowledged + FIRST_SEQUENCE);
    header[12] = TCP_HEADER_SIZE / 4 << 4;
    header[13] = TH_ACK | (found->part == SOCKET_PART_END ? TH_FIN : TH_PUSH);
    put_number(header + 14, 2, UINT16_MAX);
}

/* Each stretch is a conversation of its own, so that no message waits for bytes that are lost. */
static conversation_t *conversation_of(const packet_info *pinfo, const SocketFindings *found)
{
    if (PINFO_FD_VISITED(pinfo) || found->stretch_in != pinfo->num)
        return find_conversation(pinfo->num, &pinfo->src, &pinfo->dst, CONVERSATION_TCP,
                                 pinfo->srcport, pinfo->destport, 0);
    conversation_t *conversation = conversation_new(
        pinfo->num, &pinfo->src, &pinfo->dst, CONVERSATION_TCP, pinfo->srcport, pinfo->destport, 0);
    application_attach(conversation);
    return conversation;
}

/* What TCP knows of the bytes that go this frame's way. NULL for a datagram, and for the end of a
 * stream that has carried nothing. */
static const tcp_flow_t *flow_of(packet_info *pinfo, const SocketFindings *found)
{
    conversation_t *conversation = found->is_datagram ? NULL : conversation_of(pinfo, found);
    return conversation ? get_tcp_conversation_data(conversation, pinfo)->fwd : NULL;
}

/* An end is handed on only if a message lasts until it. Else it would be a row about TCP, with
 * expert items, where there was one about a process. */
static bool is_worth_handing_on(const SocketFindings *found, const tcp_flow_t *flow)
{
    if (found->is_datagram)
        return found->size <= UINT16_MAX - UDP_HEADER_SIZE;
    return found->part == SOCKET_PART_DATA ||
           (flow && (flow->flags & TCP_FLOW_REASSEMBLE_UNTIL_FIN));
}

static void add_address(proto_tree *tree, tvbuff_t *tvb, int field, const address *host)
{
    uint32_t ipv4;
    if (!is_wanted(tree, field))
        return;
    memcpy(&ipv4, host->data, sizeof ipv4);
    proto_item_set_hidden(host->type == AT_IPv4
                              ? proto_tree_add_ipv4(tree, field, tvb, 0, 0, ipv4)
                              : proto_tree_add_ipv6(tree, field, tvb, 0, 0, host->data));
}

/* An IP header could not hold a write of over 64 KiB. Wireshark's exported PDUs do the same. */
static void add_address_fields(proto_tree *tree, tvbuff_t *tvb, const packet_info *pinfo)
{
    const AddressFields *fields = pinfo->src.type == AT_IPv4 ? &ipv4_fields : &ipv6_fields;
    add_address(tree, tvb, fields->source, &pinfo->src);
    add_address(tree, tvb, fields->either, &pinfo->src);
    add_address(tree, tvb, fields->destination, &pinfo->dst);
    add_address(tree, tvb, fields->either, &pinfo->dst);
}

static void call_transport(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, bool is_datagram)
{
    TRY
    {
        call_dissector(is_datagram ? udp_handle : tcp_handle, tvb, pinfo, root);
    }
    CATCH_ALL
    {
        show_exception(tvb, pinfo, root, EXCEPT_CODE, GET_MESSAGE);
    }
    ENDTRY;
}

/* Whether any protocol above the transport's layer has accepted bytes. "data" takes those that
 * none will. */
static bool has_application(const wmem_list_frame_t *transport_layer)
{
    const wmem_list_frame_t *above = transport_layer ? wmem_list_frame_next(transport_layer) : NULL;
    return above && GPOINTER_TO_INT(wmem_list_frame_data(above)) != data_protocol;
}

/* Whether TCP keeps all of the frame's bytes for a message that ends later. The protocol that has
 * asked for the rest has a layer then, but nothing to say yet. */
static bool is_inside_message(const SocketFindings *found, const tcp_flow_t *flow)
{
    if (!flow || found->part != SOCKET_PART_DATA)
        return false;
    uint32_t start = found->sequence + FIRST_SEQUENCE;
    const struct tcp_multisegment_pdu *message =
        wmem_tree_lookup32_le(flow->multisegment_pdus, start);
    return message && GT_SEQ(message->nxtpdu, start + found->size);
}

/* Has TCP or UDP dissect the bytes, and says whether a protocol above it has found a message. */
static bool hand_on(const EventFrame *frame, proto_tree *root, const SocketFrame *socket,
                    const tcp_flow_t *flow)
{
    const SocketFindings *found = &socket->found;
    packet_info *pinfo = frame->pinfo;
    write_header(socket->packet, pinfo, found);
    unsigned size = header_size(found) + found->size;
    tvbuff_t *tvb = tvb_new_child_real_data(frame->tvb, socket->packet, size, (int)size);
    add_new_data_source(pinfo, tvb, "Socket data");
    add_address_fields(root, tvb, pinfo);

    const wmem_list_frame_t *own_layer = wmem_list_tail(pinfo->layers);
    application_expect(found);
    call_transport(tvb, pinfo, root, found->is_datagram);
    application_expect(NULL);
    return has_application(wmem_list_frame_next(own_layer)) && !is_inside_message(found, flow);
}

/* Info is the event's line again, with what the protocol has said of a message in its middle. */
static void set_info(const EventFrame *frame, const SocketFindings *found, bool has_message)
{
    packet_info *pinfo = frame->pinfo;
    const char *said = col_get_text(pinfo->cinfo, COL_INFO);
    if (!said)
        return;
    const char *decoded = has_message && *said ? g_strchomp(wmem_strdup(pinfo->pool, said)) : NULL;
    col_set_writable(pinfo->cinfo, COL_INFO, true);
    col_clear_fence(pinfo->cinfo, COL_INFO);
    columns_set_info(frame, decoded);
    if (found->failure)
        col_append_fstr(pinfo->cinfo, COL_INFO, " [send failed: %s]", found->failure);
}

void transport_dissect(const EventFrame *frame, proto_tree *root, const SocketFrame *socket)
{
    const SocketFindings *found = &socket->found;
    packet_info *pinfo = frame->pinfo;
    if (!socket->packet)
        return;
    Addresses parties = addresses_of(pinfo);
    set_endpoints(pinfo, found);
    const tcp_flow_t *flow = flow_of(pinfo, found);
    if (!is_worth_handing_on(found, flow)) {
        addresses_put(pinfo, &parties);
        clear_address(&pinfo->net_src);
        clear_address(&pinfo->net_dst);
        pinfo->srcport = pinfo->destport = 0;
        return;
    }
    Addresses *for_their_taps = tap_addresses_queue(pinfo);
    set_info(frame, found, hand_on(frame, root, socket, flow));
    *for_their_taps = addresses_of(pinfo); /* a tunnel leaves those of its inner packet */
    /* Without columns the socket's ends stay, since the GUI's Follow seeks them in its frame. */
    if (pinfo->cinfo) {
        addresses_put(pinfo, &parties);
        tap_addresses_queue(pinfo);
    }
}
