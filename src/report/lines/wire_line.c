/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/wire_line.h"

#include "event/observation.h"

/* Among bytes that are no text, a shorter run of characters is mostly a type's code or chance. */
#define SHORTEST_RUN 3

#define WIRE_SIZE 160

static bool is_legible(gunichar character)
{
    return g_unichar_validate(character) && g_unichar_isprint(character);
}

static const char *end_of_run(const char *at, const char *end)
{
    while (at < end && is_legible(g_utf8_get_char_validated(at, end - at)))
        at = g_utf8_next_char(at);
    return at;
}

static void add_legible(Text *text, const char *at, const char *end)
{
    size_t before = text->length;
    ptrdiff_t shortest = g_utf8_validate(at, end - at, NULL) ? 1 : SHORTEST_RUN;
    while (at < end && !text->cut) {
        const char *start = at, *stop = end_of_run(at, end);
        at = stop + (stop == start);
        while (start < stop && *start == ' ')
            start++;
        if (stop - start < shortest)
            continue;
        text_add(text, text->length > before ? "·" : "");
        text_add_bytes(text, start, (size_t)(stop - start));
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

/* The last piece of a response stands for all of them, so it tells the status of the first. */
static void add_status(Text *text, const ReportFrame *frame)
{
    Findings first;
    if (!frame->found.piece.began_in ||
        !analysis_find(frame->analysis, frame->found.piece.began_in, frame->complete, &first) ||
        !first.request.kind || !first.request.work.details[DETAIL_STATUS])
        return;
    text_add(text, "HTTP ");
    text_add(text, first.request.work.details[DETAIL_STATUS]);
    text_add(text, " " TEXT_ELLIPSIS);
}

static bool begins_named_request(const RequestFindings *request)
{
    return request->kind && request->part == PART_REQUEST && request->is_first_record &&
           (request->kind != REQUEST_QUERY || request->work.details[DETAIL_NAME]);
}

bool report_add_wire_summary(Text *line, const ReportFrame *frame)
{
    if (frame->found.socket_part != SOCKET_PART_DATA)
        return false;
    SocketFindings socket = analysis_socket(frame->analysis, frame->number);
    if (socket.protocol == WIRE_UNKNOWN)
        return false;
    Text summary = text_part(line, WIRE_SIZE);
    text_add(&summary, socket.direction == SOCKET_WRITE ? "WROTE " : "READ ");
    if (begins_named_request(&frame->found.request)) {
        text_add(&summary, frame->found.request.name);
    } else {
        add_status(&summary, frame);
        add_bytes(&summary, frame, &socket);
    }
    text_join(line, &summary);
    return true;
}
