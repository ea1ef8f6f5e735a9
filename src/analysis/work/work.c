/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/work/work_state.h"
#include "etf/term.h"
#include "event/sockets/endpoint_text.h"
#include "event/start.h"
#include "secrets/in_text.h"

#define PEER_SIZE 64

WorkTracker *work_new(const Basics *basics, const Secrets *secrets, const MessageTracker *messages,
                      RequestTracker *requests, const IncidentTracker *incidents,
                      const SocketTracker *sockets)
{
    WorkTracker *tracker = g_new(WorkTracker, 1);
    *tracker = (WorkTracker){
        basics, secrets, messages, requests, incidents, sockets, .bytes = g_byte_array_new(),
    };
    return tracker;
}

void work_free(WorkTracker *tracker)
{
    for (SocketId id = 1; id <= tracker->last_connection; id++) {
        if (connection_at(tracker, id)->dialogue)
            dialogue_free(connection_at(tracker, id)->dialogue);
    }
    Rows *all[] = { &tracker->doers,     &tracker->undertakings, &tracker->connections,
                    &tracker->exchanges, &tracker->spans,        &tracker->pieces };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        rows_clear(all[i]);
    table_clear(&tracker->open_spans);
    g_byte_array_unref(tracker->bytes);
    g_free(tracker);
}

RequestId work_under_way(WorkTracker *tracker, ProcessId process)
{
    RequestId id = doer_at(tracker, process)->latest;
    if (!id)
        return NO_REQUEST;
    while (id && !requests_is_open_work(tracker->requests, id))
        id = undertaking_of(tracker, id)->opened_before;
    return edit_doer(tracker, process)->latest = id;
}

RequestId work_open(WorkTracker *tracker, EventId event, NamingId naming, RequestKind kind,
                    bool is_performed)
{
    ProcessId process = process_named(tracker->basics, naming);
    RequestId outer = work_under_way(tracker, process);
    RequestId id = requests_open_work(tracker->requests, event, naming, kind, is_performed);
    *edit_undertaking(tracker, id) = (Undertaking){ .opened_before = outer, .began = event };
    edit_doer(tracker, process)->latest = id;
    return id;
}

RequestId work_open_on_socket(WorkTracker *tracker, EventId event, const Traffic *traffic,
                              RequestKind kind, bool is_performed)
{
    const SocketFindings *socket = &traffic->socket;
    RequestId id = work_open(tracker, event, traffic->user, kind, is_performed);
    Doer *doer = edit_doer(tracker, process_named(tracker->basics, traffic->user));
    if (!socket->remote_made_up.address && !socket->remote_made_up.port) {
        TEXT_ON_STACK(peer, PEER_SIZE);
        socket_endpoint_add(&peer, &socket->remote);
        requests_tell_work(tracker->requests, id, DETAIL_PEER, text_string(&peer));
    }
    if (dialogue_system(socket->protocol))
        requests_tell_work(tracker->requests, id, DETAIL_SYSTEM, dialogue_system(socket->protocol));
    if (kind == REQUEST_HTTP && is_performed) {
        doer->serving = id;
    } else if (kind == REQUEST_QUERY && !is_performed) {
        edit_undertaking(tracker, id)->query_before = doer->latest_query;
        doer->latest_query = id;
    }
    return id;
}

void work_fail(WorkTracker *tracker, RequestId id, EventId event)
{
    Work *work = requests_edit_work(tracker->requests, id);
    work->failure = earlier_event(work->failure, event);
}

void work_tell(WorkTracker *tracker, RequestId id, EventId event, WorkDetail detail,
               const char *text)
{
    g_autofree char *shared = g_strdup(text);
    g_autoptr(GArray) secrets = g_array_new(false, false, sizeof(Secret));
    secrets_find_in_text(tracker->secrets, (const uint8_t *)text, strlen(text), secrets);
    for (guint i = 0; i < secrets->len; i++) {
        const Secret *secret = &g_array_index(secrets, Secret, i);
        memset(shared + (secret->start - (const uint8_t *)text), '*',
               (size_t)(secret->end - secret->start));
    }
    requests_tell_work(tracker->requests, id, detail, shared);
    bool is_http = requests_describe(tracker->requests, id).kind == REQUEST_HTTP;
    if (detail == DETAIL_FAILURE || (is_http && detail == DETAIL_STATUS && text[0] == '5'))
        work_fail(tracker, id, event);
}

/* Some servers read a request in the connection's process, and spawn another to answer it. */
static void track_spawn(WorkTracker *tracker, const Event *event)
{
    static const char *const handlers[] = { "request_process", NULL }; /* Cowboy's */
    const TraceObservation *seen = event->seen;
    ProcessId parent =
        seen->inbound ? process_named(tracker->basics, event->other) : event->process;
    NamingId child = seen->inbound ? event->who : event->other;
    RequestId id = doer_at(tracker, parent)->serving;
    TraceStart start;
    if (!child || !requests_is_open_work(tracker->requests, id) ||
        !trace_start_parse(&start, seen->function) ||
        !etf_atom_is_one_of(start.mfa.function, handlers))
        return;
    requests_hand_on_work(tracker->requests, id, event->id, child);
    edit_doer(tracker, parent)->serving = NO_REQUEST;
    edit_doer(tracker, process_named(tracker->basics, child))->serving = id;
}

/* A crash fails what the process was performing. What it had asked of others is merely dropped. */
static void track_exit(WorkTracker *tracker, const Event *event)
{
    IncidentFindings incident;
    for (RequestId id; (id = work_under_way(tracker, event->process));) {
        incidents_find(tracker->incidents, event->id, &incident);
        bool is_failed = incident.is_crash && !requests_edit_work(tracker->requests, id)->is_made;
        requests_abandon_work(tracker->requests, id, event->id,
                              is_failed ? OUTCOME_SERVER_DIED : OUTCOME_CANCELLED);
        if (is_failed)
            work_fail(tracker, id, event->id);
    }
}

/* A port's event names its process as the other party. */
static NamingId user_of(const WorkTracker *tracker, const Event *event)
{
    NamingId other = messages_other_party(tracker->messages, event->id);
    return namings_is_port(tracker->basics->namings, event->who) && other ? other : event->who;
}

static bool is_acknowledgement(const TraceObservation *seen)
{
    return seen->action == ACTION_RECEIVE && seen->content.parts &&
           seen->content.parts->kind == MESSAGE_SOCKET_REPLY;
}

static void track_bytes(WorkTracker *tracker, Traffic *traffic)
{
    const TraceObservation *seen = traffic->event->seen;
    SocketSign sign;
    traffic->is_blind = traffic->socket.part != SOCKET_PART_DATA;
    traffic->is_write = traffic->is_blind || traffic->socket.direction == SOCKET_WRITE;
    traffic->is_passive = !traffic->is_write && !socket_read_is_unasked(seen);
    traffic->is_of_port = socket_sign_parse(&sign, seen) && etf_is(sign.socket, ETF_PORT);
    if (!work_exchanges_take(tracker, traffic))
        work_waits_take(tracker, traffic);
}

static void track_socket(WorkTracker *tracker, const Event *event)
{
    Traffic traffic = { event, sockets_find(tracker->sockets, event->id),
                        .user = user_of(tracker, event) };
    const SocketFindings *socket = &traffic.socket;
    if (socket->is_datagram || socket->part == SOCKET_PART_CIPHERTEXT)
        return;
    if (socket->part == SOCKET_PART_REPEAT) {
        if (socket->direction == SOCKET_READ && event->seen->action == ACTION_RECEIVE)
            requests_repeat_work(tracker->requests,
                                 event_log_of_frame(tracker->basics->log, socket->data_in), event);
    } else if (socket->is_failure) {
        work_exchanges_undo(tracker, event, socket);
    } else if (is_acknowledgement(event->seen)) {
        if (!connection_at(tracker, socket->socket)->shows_writes)
            track_bytes(tracker, &traffic);
    } else if (socket->part == SOCKET_PART_DATA) {
        track_bytes(tracker, &traffic);
    } else {
        /* An exit is taken to close a socket, but that may have been only borrowed from a pool. */
        if (socket->part == SOCKET_PART_END && event->seen->action != ACTION_EXIT)
            work_exchanges_close(tracker, event, socket);
        work_waits_take_other(tracker, &traffic);
    }
}

static void track_message(WorkTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    Membership membership = requests_of_event(tracker->requests, event->id);
    if (action != ACTION_SEND && (membership.part == PART_REQUEST || membership.part == PART_TAKEN))
        edit_doer(tracker, event->process)->message = membership.request;
    if (action != ACTION_RECEIVE)
        work_waits_interrupt(tracker, event->process);
}

void work_track(WorkTracker *tracker, const Event *event)
{
    SocketPart part = sockets_part(tracker->sockets, event->id);
    switch (event->seen->action) {
    case ACTION_SEND:
    case ACTION_RECEIVE:
    case ACTION_TAKE:
        if (!part)
            track_message(tracker, event);
        break;
    case ACTION_SPAWN:
        track_spawn(tracker, event);
        break;
    case ACTION_DESCRIBE_SOCKET:
        tracker->shows_writes = true;
        break;
    case ACTION_TELEMETRY:
        work_spans_take(tracker, event);
        break;
    case ACTION_EXIT:
        track_exit(tracker, event);
        break;
    default:
        break;
    }
    if (part)
        track_socket(tracker, event);
}
