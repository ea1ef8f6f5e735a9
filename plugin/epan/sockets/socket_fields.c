/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/sockets/socket_fields.h"

#include "analysis/queries/work_story.h"
#include "epan/sockets/transport.h"

#include <epan/to_str.h>

static struct {
    int socket, direction, size, tls, ciphertext, local, remote, made_up, length_size, mid_stream;
    int data_in, crash_in, error_in, guess, failure, failed_in, write_in, wait_in;
} hf;

static expert_field gap = EI_INIT, adrift = EI_INIT;
static int subtree;

void socket_fields_register(int protocol)
{
    /* clang-format off */
    static hf_register_info fields[] = {
        NUMBER_FIELD(hf.socket, "erltrace.socket", "Socket", FT_UINT32, "A socket's number in the file, on each event that is about it"),
        STRING_FIELD(hf.direction, "erltrace.socket.direction", "Direction", "What was done with a socket's bytes, read or write, on the one frame that carries them"),
        NUMBER_FIELD(hf.size, "erltrace.socket.bytes", "Bytes", FT_UINT32, "How many of a socket's bytes the frame carries"),
        FIELD(hf.tls, "erltrace.socket.tls", "Clear text of a TLS connection", FT_NONE, "The socket's bytes on this frame are those that ssl was given or has decrypted"),
        FIELD(hf.ciphertext, "erltrace.socket.ciphertext", "Ciphertext, which is not decoded", FT_NONE, "The socket's bytes on this frame are TLS records"),
        STRING_FIELD(hf.local, "erltrace.socket.local", "Local", "The address and port of a socket's traced end"),
        STRING_FIELD(hf.remote, "erltrace.socket.remote", "Remote", "The address and port of a socket's far end"),
        STRING_FIELD(hf.made_up, "erltrace.socket.made_up", "Made up", "Each part of a socket's endpoints that the trace does not give: local address, local port, remote address or remote port"),
        NUMBER_FIELD(hf.length_size, "erltrace.socket.packet", "Bytes of length put back", FT_UINT32, "The N of a socket's option {packet, N}: the size of the length that the VM adds or strips"),
        FIELD(hf.mid_stream, "erltrace.socket.mid_stream", "The trace does not show what came before on this socket", FT_NONE, "On the first bytes of a socket whose start is not in the trace"),
        LINK_FIELD(hf.data_in, "erltrace.socket.data_in", "Same bytes decoded in", NONE, "On a further record of the same read or write: the frame that carries them"),
        LINK_FIELD(hf.crash_in, "erltrace.socket.crash_in", "Written after the crash in", NONE, "On a write to a socket: a crash since the socket last read, in work with the same first cause"),
        LINK_FIELD(hf.error_in, "erltrace.socket.error_in", "Written after the error logged in", NONE, "On a write: an error that was logged since the socket last read, in work with the same first cause"),
        STRING_FIELD(hf.failure, "erltrace.socket.failure", "The send failed", "On a write, and on the event that tells of its failure: the reason, such as closed or timeout"),
        LINK_FIELD(hf.failed_in, "erltrace.socket.failed_in", "Failure in", NONE, "On a write that failed: the event that tells so"),
        LINK_FIELD(hf.write_in, "erltrace.socket.write_in", "Failed write in", NONE, "On the event that tells of a failed write to a socket: that write"),
        LINK_FIELD(hf.wait_in, "erltrace.socket.wait_in", "Waited for since", NONE, "On a passive read: the event with which the process began to wait for it"),
        STRING_FIELD(hf.guess, "erltrace.socket.guess", "Guess", "Why the socket, or the link to a crash or an error, could be wrong"),
    };
    static ei_register_info experts[] = {
        EXPERT(gap, "erltrace.socket.gap", PI_SEQUENCE, PI_NOTE, "Bytes of this socket may be missing before here, so it goes on as a new TCP stream"),
        EXPERT(adrift, "erltrace.socket.skipped", PI_UNDECODED, PI_NOTE, "Not decoded: the start of this message is not in the trace"),
    };
    /* clang-format on */
    proto_register_field_array(protocol, fields, G_N_ELEMENTS(fields));
    expert_register_field_array(expert_register_protocol(protocol), experts, G_N_ELEMENTS(experts));
    register_subtrees(&subtree, 1);
}

static const char *spell_endpoint(packet_info *pinfo, const SocketEndpoint *endpoint)
{
    address host = transport_address(pinfo, endpoint);
    return wmem_strdup_printf(pinfo->pool, host.type == AT_IPv6 ? "[%s]:%u" : "%s:%u",
                              address_to_str(pinfo->pool, &host), endpoint->port);
}

static void add_endpoints(const FieldOut *out, packet_info *pinfo, const SocketFindings *socket)
{
    const struct {
        bool is_made_up;
        const char *name;
    } parts[] = {
        { socket->local_made_up.address, "local address" },
        { socket->local_made_up.port, "local port" },
        { socket->remote_made_up.address, "remote address" },
        { socket->remote_made_up.port, "remote port" },
    };
    if (is_wanted(out->tree, hf.local))
        add_generated_string(out->tree, hf.local, out->tvb, spell_endpoint(pinfo, &socket->local));
    if (is_wanted(out->tree, hf.remote))
        add_generated_string(out->tree, hf.remote, out->tvb,
                             spell_endpoint(pinfo, &socket->remote));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        add_generated_string(out->tree, hf.made_up, out->tvb,
                             parts[i].is_made_up ? parts[i].name : NULL);
}

static void add_faults(const FieldOut *out, const ReportFrame *frame)
{
    if (!is_wanted(out->tree, hf.crash_in) && !is_wanted(out->tree, hf.error_in) &&
        !is_wanted(out->tree, hf.guess))
        return;
    FaultsBehind faults = faults_behind_write(frame->analysis, frame->number, frame->complete);
    add_generated_number(out, hf.crash_in, faults.crash_in);
    add_generated_number(out, hf.error_in, faults.error_in);
    if (faults.is_guess)
        add_generated_string(out->tree, hf.guess, out->tvb,
                             "The causes that tie this write to that frame are inferred");
}

static void describe(proto_item *item, packet_info *pinfo, const SocketFindings *socket)
{
    const MadeUp *peer = &socket->remote_made_up;
    bool is_read = socket->direction == SOCKET_READ;
    proto_item_append_text(item, ", %u bytes %s %s%s%s", socket->size,
                           is_read           ? "read from"
                           : socket->failure ? "that failed to go to"
                                             : "written to",
                           spell_endpoint(pinfo, &socket->remote),
                           peer->address || peer->port ? " (made up)" : "",
                           socket->is_tls ? " over TLS" : "");
}

static void add_data(const FieldOut *out, const EventFrame *frame, const SocketFindings *socket)
{
    bool is_first = socket->stretch_in == frame->report.number;
    add_generated_string(out->tree, hf.direction, out->tvb,
                         socket->direction == SOCKET_READ ? "read" : "write");
    add_generated_number(out, hf.size, socket->size);
    add_generated_number(out, hf.failed_in, socket->failed_in);
    add_generated_number(out, hf.wait_in, socket->wait_in);
    add_generated_flag(out, hf.tls, socket->is_tls);
    add_endpoints(out, frame->pinfo, socket);
    add_generated_number(out, hf.length_size, socket->length_size);
    add_generated_flag(out, hf.mid_stream, is_first && socket->stretch_start == STRETCH_MID_STREAM);
    if (socket->is_guess)
        add_generated_string(
            out->tree, hf.guess, out->tvb,
            "The trace does not show the socket, but only requests like those that ssl serves");
    if (is_first && socket->stretch_start == STRETCH_AFTER_GAP)
        proto_tree_add_expert(out->tree, frame->pinfo, &gap, out->tvb, 0, 0);
    if (socket->is_adrift)
        proto_tree_add_expert(out->tree, frame->pinfo, &adrift, out->tvb, 0, 0);
}

void socket_fields_add(const EventFrame *frame, proto_tree *tree, const SocketFindings *socket)
{
    const FieldOut out = { tree, frame->tvb };
    bool has_data = socket->part == SOCKET_PART_DATA;
    if (has_data && socket->direction == SOCKET_WRITE)
        add_faults(&out, &frame->report);
    proto_item *item = proto_tree_add_uint(tree, hf.socket, frame->tvb, 0, 0, socket->socket);
    proto_item_set_generated(item);
    if (socket->part == SOCKET_PART_REPEAT)
        add_generated_number(&out, hf.data_in, socket->data_in);
    if (socket->is_failure)
        add_generated_number(&out, hf.write_in, socket->data_in);
    if (has_data || socket->is_failure)
        add_generated_string(tree, hf.failure, frame->tvb, socket->failure);
    add_generated_flag(&out, hf.ciphertext, socket->part == SOCKET_PART_CIPHERTEXT);
    if (!has_data)
        return;
    if (is_shown(tree))
        describe(item, frame->pinfo, socket);
    add_data(&(FieldOut){ proto_item_add_subtree(item, subtree), frame->tvb }, frame, socket);
}
