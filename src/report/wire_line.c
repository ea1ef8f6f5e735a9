/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/wire_line.h"

#include "event/observation.h"

static void add_legible(Text *text, const char *at, const char *end)
{
    for (bool has_gap = false, has_any = false; at < end && !text->cut;) {
        gunichar character = g_utf8_get_char_validated(at, end - at);
        bool is_legible = g_unichar_validate(character) && g_unichar_isprint(character);
        if (is_legible && has_gap)
            text_add(text, "·");
        if (is_legible)
            text_add_unichar(text, character);
        has_any |= is_legible;
        has_gap = has_any && !is_legible;
        at = is_legible ? g_utf8_next_char(at) : at + 1;
    }
}

void report_add_socket_bytes(GByteArray *bytes, const ReportFrame *frame, SocketFindings *socket)
{
    TraceObservation seen;
    /* The frame's own message is no reply any more if its bytes start a request. */
    TraceMessage message;
    trace_message_parse(&message, frame->record.event.elements[ELEMENT_MESSAGE]);
    trace_observe(&seen, &frame->record.event, &message);
    sockets_add_bytes(bytes, socket, &seen);
}

static void add_bytes(Text *text, const ReportFrame *frame, SocketFindings *socket)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    report_add_socket_bytes(bytes, frame, socket);
    size_t before = text->length;
    if (bytes->len > 0)
        add_legible(text, (const char *)bytes->data, (const char *)bytes->data + bytes->len);
    if (text->length == before) {
        text_add_uint(text, socket->size);
        text_add(text, socket->size == 1 ? " byte" : " bytes");
    }
}

bool report_add_wire_summary(Text *text, const ReportFrame *frame)
{
    if (frame->found.socket_part != SOCKET_PART_DATA)
        return false;
    const RequestFindings *request = &frame->found.request;
    SocketFindings socket = analysis_socket(frame->analysis, frame->number);
    if (socket.protocol == WIRE_UNKNOWN)
        return false;
    text_add(text, socket.direction == SOCKET_WRITE ? "WROTE " : "READ ");
    if (request->kind && request->part == PART_REQUEST && request->is_first_record)
        text_add(text, request->name);
    else
        add_bytes(text, frame, &socket);
    return true;
}
