/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/sockets/socket_state.h"

#define NAME_SIZE 80

/* How many of a process's requests are looked at for one question. */
#define MOST_LOOKED_AT 100000

HttpRequestId socket_http_read(SocketTracker *tracker, Socket *socket, EventId event,
                               WireBytes bytes)
{
    if (socket->protocol != WIRE_HTTP || socket->side != SIDE_SERVER)
        return NO_HTTP_REQUEST;
    TEXT_ON_STACK(name, NAME_SIZE);
    if (http_at(tracker, socket->request)->is_unfinished) {
        text_add(&name, http_at(tracker, socket->request)->name);
    } else if (wire_starts_http_request(bytes)) {
        socket->request = rows_new_id(&tracker->http_requests);
        edit_http(tracker, socket->request)->event = event;
    } else {
        return socket->request;
    }
    HttpRow *request = edit_http(tracker, socket->request);
    request->is_unfinished = !wire_add_http_name(&name, bytes);
    request->has_others = wire_has_several_http_requests(bytes);
    request->name = texts_keep(&tracker->names, text_string(&name));
    return socket->request;
}

void socket_http_note_reader(SocketTracker *tracker, ProcessId process, HttpRequestId request)
{
    if (!request || http_at(tracker, request)->has_reader)
        return;
    User *user = edit_user(tracker, process);
    edit_http(tracker, request)->has_reader = true;
    edit_http(tracker, request)->previous = user->request;
    user->request = request;
}

static HttpRequest describe(const SocketTracker *tracker, HttpRequestId id)
{
    const HttpRow *row = http_at(tracker, id);
    return (HttpRequest){ event_log_frame(tracker->basics->log, row->event), row->name,
                          row->has_others };
}

static const Piece *piece_in(const SocketTracker *tracker, FrameNumber frame)
{
    return piece_at(
        tracker, piece_of_mark(mark_of(tracker, event_log_of_frame(tracker->basics->log, frame))));
}

HttpRequest sockets_http_request_of(const SocketTracker *tracker, FrameNumber read)
{
    return describe(tracker, piece_in(tracker, read)->request);
}

HttpRequest sockets_http_request_before(const SocketTracker *tracker, ProcessId process,
                                        FrameNumber frame)
{
    EventId event = event_log_of_frame(tracker->basics->log, frame);
    HttpRequestId id = user_at(tracker, process)->request;
    for (int looked = 0; id && http_at(tracker, id)->event > event; looked++)
        id = looked < MOST_LOOKED_AT ? http_at(tracker, id)->previous : NO_HTTP_REQUEST;
    return describe(tracker, id);
}

void socket_http_note_fault(SocketTracker *tracker, const Event *event)
{
    IncidentFindings incident = { 0 };
    if (event->seen->action == ACTION_EXIT)
        incidents_find(tracker->incidents, event->id, &incident);
    if (incident.is_crash || logs_is_new_error(tracker->logs, event->id))
        g_array_append_val(tracker->faults, event->id);
}

static guint count_faults_before(const GArray *faults, EventId event)
{
    guint low = 0, high = faults->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(faults, EventId, middle) < event)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t sockets_faults_before(const SocketTracker *tracker, FrameNumber write, FrameNumber *frames,
                             size_t most)
{
    const Piece *piece = piece_in(tracker, write);
    size_t count = 0;
    for (guint at = count_faults_before(tracker->faults, piece->event);
         piece->turn && at > 0 && count < most; at--) {
        EventId fault = g_array_index(tracker->faults, EventId, at - 1);
        if (fault < piece->turn)
            break;
        frames[count++] = event_log_frame(tracker->basics->log, fault);
    }
    return count;
}
