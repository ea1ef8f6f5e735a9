/* Replies come in the order of their requests. Requests that share one read or write are one, since
 * a frame can begin only one, and that one ends with the last of their replies.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/work/work_state.h"

/* A client that closes its socket after a wait this long has given up on the reply. */
#define SHORTEST_GIVING_UP_NS NS_PER_SECOND

typedef struct {
    WorkTracker *tracker;
    const Traffic *traffic;
    Connection *connection;
    uint32_t replies;
} Turn;

static const Exchange *take_oldest(WorkTracker *tracker, Connection *connection)
{
    const Exchange *oldest = exchange_at(tracker, connection->oldest);
    connection->oldest = oldest->next;
    return oldest;
}

/* A span that shows the same request will tell how that ends. */
static bool ends_here(const WorkTracker *tracker, const Exchange *exchange)
{
    return requests_is_open_work(tracker->requests, exchange->request) &&
           !undertaking_of(tracker, exchange->request)->has_span;
}

static void stop_awaiting(WorkTracker *tracker, const Exchange *exchange)
{
    if (ends_here(tracker, exchange))
        requests_abandon_work(tracker->requests, exchange->request, NO_EVENT, OUTCOME_UNKNOWN);
}

static void forget_all(WorkTracker *tracker, Connection *connection)
{
    while (connection->oldest)
        stop_awaiting(tracker, take_oldest(tracker, connection));
}

static Exchange open_exchange(WorkTracker *tracker, const Traffic *traffic)
{
    EventId event = traffic->event->id;
    RequestId span = doer_at(tracker, process_named(tracker->basics, traffic->user))->making;
    if (traffic->is_write && traffic->socket.protocol == WIRE_HTTP &&
        requests_is_open_work(tracker->requests, span))
        return (Exchange){ span, event, .owed = 1, .is_span_part = true };
    RequestId id = work_open_on_socket(tracker, event, traffic,
                                       dialogue_kind(traffic->socket.protocol), !traffic->is_write);
    Work *work = requests_edit_work(tracker->requests, id);
    work->is_synchronous = traffic->is_passive;
    if (!traffic->is_write)
        work->would_show_end = tracker->shows_writes || traffic->is_of_port;
    else if (traffic->event->seen->action != ACTION_WRITE)
        work->would_show_end = messages_shows_receives(
            tracker->messages, process_named(tracker->basics, traffic->user));
    return (Exchange){ id, event, .owed = 1 };
}

static void hear_request(const Turn *turn)
{
    WorkTracker *tracker = turn->tracker;
    Connection *connection = turn->connection;
    if (connection->oldest &&
        exchange_at(tracker, connection->newest)->event == turn->traffic->event->id) {
        Exchange *first = edit_exchange(tracker, connection->newest);
        first->owed++;
        Work *work = requests_edit_work(tracker->requests, first->request);
        work->has_others = true;
        work->is_housekeeping = first->is_lasting;
        return;
    }
    /* The response to the one before may have gone unseen. If it comes after all, it counts. */
    if (connection->oldest && !connection->shows_writes && !tracker->shows_writes)
        stop_awaiting(tracker, exchange_at(tracker, connection->newest));
    ExchangeId id = rows_new_id(&tracker->exchanges);
    *edit_exchange(tracker, id) = open_exchange(tracker, turn->traffic);
    if (connection->oldest)
        edit_exchange(tracker, connection->newest)->next = id;
    else
        connection->oldest = id;
    connection->newest = id;
}

static void hear_reply(const Turn *turn)
{
    WorkTracker *tracker = turn->tracker;
    if (--edit_exchange(tracker, turn->connection->oldest)->owed > 0)
        return;
    const Exchange *exchange = take_oldest(tracker, turn->connection);
    RequestFacts request = requests_describe(tracker->requests, exchange->request);
    if (!exchange->is_span_part && !request.reply_sent && !request.reply_received)
        requests_end_work(tracker->requests, exchange->request, turn->traffic->event->id);
}

static void hear(void *context, Said said)
{
    Turn *turn = context;
    WorkTracker *tracker = turn->tracker;
    EventId event = turn->traffic->event->id;
    const Exchange *oldest = exchange_at(tracker, turn->connection->oldest);
    const Exchange *newest = exchange_at(tracker, turn->connection->newest);
    bool is_alone = newest->owed == 1 && !newest->is_span_part;
    turn->replies += said.kind == SAID_REPLY;
    if (said.kind == SAID_REQUEST)
        hear_request(turn);
    else if (!turn->connection->oldest)
        return;
    else if (said.kind == SAID_REPLY)
        hear_reply(turn);
    else if (said.kind == SAID_ABOUT_NEWEST && is_alone)
        work_tell(tracker, newest->request, event, said.detail, said.text);
    else if (said.kind == SAID_HOUSEKEEPING && is_alone)
        requests_edit_work(tracker->requests, newest->request)->is_housekeeping = true;
    else if (said.kind == SAID_LASTING)
        requests_edit_work(tracker->requests, newest->request)->is_housekeeping =
            edit_exchange(tracker, turn->connection->newest)->is_lasting = true;
    else if (said.kind == SAID_ABOUT_OLDEST &&
             (said.detail == DETAIL_FAILURE ||
              !requests_edit_work(tracker->requests, oldest->request)->failure))
        work_tell(tracker, oldest->request, event, said.detail, said.text);
}

static void start_afresh(WorkTracker *tracker, Connection *connection, const SocketFindings *socket)
{
    forget_all(tracker, connection);
    g_clear_pointer(&connection->dialogue, dialogue_free);
    connection->dialogue = dialogue_new(socket->protocol);
    connection->protocol = socket->protocol;
    connection->stretch_in = socket->stretch_in;
}

/* Without the bytes, a server's first write after a request is taken for its response. */
static bool take_blind_write(WorkTracker *tracker, Connection *connection, EventId event)
{
    if (!connection->oldest)
        return false;
    if (dialogue_takes_as_interim(connection->dialogue))
        return true;
    const Exchange *newest = exchange_at(tracker, connection->newest);
    if (ends_here(tracker, newest))
        requests_end_work(tracker->requests, newest->request, event);
    forget_all(tracker, connection);
    return true;
}

bool work_exchanges_take(WorkTracker *tracker, const Traffic *traffic)
{
    SocketFindings socket = traffic->socket;
    Connection *connection = edit_connection(tracker, socket.socket);
    EventId event = traffic->event->id;
    tracker->last_connection = MAX(tracker->last_connection, socket.socket);
    if (traffic->is_blind)
        return take_blind_write(tracker, connection, event);
    connection->shows_writes |= traffic->is_write;
    tracker->shows_writes |= traffic->is_write;
    if (socket.stretch_in != connection->stretch_in || socket.protocol != connection->protocol)
        start_afresh(tracker, connection, &socket);
    /* A client whose writes are not shown has only replies to read. */
    if (!connection->dialogue || (!socket.is_from_client && !connection->shows_writes))
        return false;
    if (socket.is_adrift || socket.is_held)
        return true;

    RequestId answered = exchange_at(tracker, connection->oldest)->request;
    g_byte_array_set_size(tracker->bytes, 0);
    g_byte_array_append(tracker->bytes, socket.opening.data, (guint)socket.opening.size);
    sockets_add_bytes(tracker->bytes, &socket, traffic->event->seen);
    Turn turn = { tracker, traffic, .connection = connection };
    bool starts_within = dialogue_is_within_reply(connection->dialogue);
    dialogue_take(connection->dialogue, socket.is_from_client,
                  (WireBytes){ tracker->bytes->data, tracker->bytes->len },
                  &(Listener){ hear, &turn });
    RequestId asked = connection->oldest ? exchange_at(tracker, connection->newest)->request : 0;
    if (!socket.is_from_client)
        work_pieces_take(tracker, &connection->open_reply, event,
                         (Portion){ answered, turn.replies, starts_within,
                                    dialogue_is_within_reply(connection->dialogue) });
    if (socket.is_from_client ? asked : answered)
        requests_join_work(tracker->requests, socket.is_from_client ? asked : answered, event);
    return true;
}

static void lose_reply(WorkTracker *tracker, RequestId id, EventId event, bool is_closed_by_peer)
{
    const Work *work = requests_edit_work(tracker->requests, id);
    int64_t wait =
        event_log_time_between(tracker->basics->log, undertaking_of(tracker, id)->began, event);
    requests_abandon_work(tracker->requests, id, event,
                          is_closed_by_peer ? OUTCOME_CONNECTION_LOST : OUTCOME_CANCELLED);
    if (!work->is_made || work->is_housekeeping)
        return;
    if (is_closed_by_peer)
        work_tell(tracker, id, event, DETAIL_FAILURE, "the connection was lost");
    else if (wait >= SHORTEST_GIVING_UP_NS)
        work_tell(tracker, id, event, DETAIL_FAILURE, "the client gave up waiting");
}

void work_exchanges_close(WorkTracker *tracker, const Event *event, const SocketFindings *socket)
{
    Connection *connection = edit_connection(tracker, socket->socket);
    RequestId oldest = exchange_at(tracker, connection->oldest)->request;
    bool is_closed_by_peer = socket->direction == SOCKET_READ;
    /* A server can still answer a client that has closed its own direction. */
    if (!oldest || (is_closed_by_peer && !requests_edit_work(tracker->requests, oldest)->is_made))
        return;
    if (socket->stretch_in != connection->stretch_in ||
        !requests_edit_work(tracker->requests, oldest)->would_show_end)
        forget_all(tracker, connection);
    while (connection->oldest) {
        const Exchange *exchange = take_oldest(tracker, connection);
        if (ends_here(tracker, exchange))
            lose_reply(tracker, exchange->request, event->id, is_closed_by_peer);
    }
}

/* A write has failed. If that was a response, its client has left. */
void work_exchanges_undo(WorkTracker *tracker, const Event *event, const SocketFindings *failure)
{
    Membership written = requests_shown_in(
        tracker->requests, event_log_of_frame(tracker->basics->log, failure->data_in));
    RequestFacts request = requests_describe(tracker->requests, written.request);
    if (request.kind && written.part == PART_REPLY)
        requests_edit_work(tracker->requests, written.request)->was_in_vain = true;
    else if (request.is_made && !request.server &&
             requests_is_open_work(tracker->requests, written.request))
        lose_reply(tracker, written.request, event->id, true);
}
