/* Wireshark knows a conversation by its addresses and ports, so each stretch needs all four, and
 * keeps those that it began with. What the trace lacks is made from the socket's number.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/sockets/socket_state.h"

/* Above the ports that Linux hands out, and none that Wireshark has a protocol for. */
#define FIRST_MADE_UP_PORT 61000
#define MADE_UP_PORT_PAIRS 2000

typedef enum {
    END_LOCAL,
    END_REMOTE,
} End;

/* No packet has these: 240.0.0.0/4 is reserved, and 100::/64 is for discarding. */
static void make_up_address(SocketEndpoint *endpoint, uint8_t size, SocketId id, End end)
{
    uint8_t *address = memset(endpoint->address, 0, sizeof endpoint->address);
    endpoint->address_size = size;
    if (size == IPV4_SIZE) {
        address[0] = (uint8_t)(240 + end);
    } else {
        address[0] = 1;
        address[IPV6_SIZE - 5] = (uint8_t)(1 + end);
    }
    for (int i = 0; i < 3; i++)
        address[size - 1 - i] = (uint8_t)((uint32_t)id >> 8 * i);
}

static MadeUp complete(SocketEndpoint *endpoint, uint8_t address_size, SocketId id, End end)
{
    MadeUp made_up = { endpoint->address_size != address_size, endpoint->port == 0 };
    if (made_up.address)
        make_up_address(endpoint, address_size, id, end);
    if (made_up.port)
        endpoint->port =
            (uint16_t)(FIRST_MADE_UP_PORT + 2 * ((uint32_t)id % MADE_UP_PORT_PAIRS) + end);
    return made_up;
}

static void complete_both(Stretch *stretch)
{
    uint8_t size = MAX(MAX(stretch->local.address_size, stretch->remote.address_size), IPV4_SIZE);
    stretch->local_made_up = complete(&stretch->local, size, stretch->socket, END_LOCAL);
    stretch->remote_made_up = complete(&stretch->remote, size, stretch->socket, END_REMOTE);
}

static uint64_t hash_of(const SocketEndpoint *endpoint)
{
    return etf_mix(etf_mix(endpoint->port, etf_u64(endpoint->address)),
                   etf_u64(endpoint->address + 8));
}

/* Whether more may come in this stretch. Its peer's socket may go on after it has closed. */
static bool is_in_use(const SocketTracker *tracker, StretchId id)
{
    SocketId owner = stretch_at(tracker, id)->socket;
    const Socket *socket = socket_at(tracker, owner);
    return id && socket->stretch == id && !socket->is_encrypted &&
           !flow_at(tracker, flow_of(owner, SOCKET_WRITE))->has_ended;
}

/* With both ends of a connection in the trace, two sockets have the same endpoints. Only the first
 * keeps its addresses, or Wireshark would take the other's bytes for retransmissions. */
static void keep_apart(SocketTracker *tracker, StretchId id, Stretch *stretch)
{
    uint64_t key = hash_of(&stretch->local) + hash_of(&stretch->remote);
    StretchId other = table_get(&tracker->by_endpoints, key);
    const Stretch *rival = stretch_at(tracker, other);
    bool is_its_peer = other && hash_of(&rival->local) != hash_of(&stretch->local);
    if (rival->socket == stretch->socket || !(is_its_peer || is_in_use(tracker, other))) {
        table_set(&tracker->by_endpoints, key, id);
        return;
    }
    make_up_address(&stretch->local, stretch->local.address_size, stretch->socket, END_LOCAL);
    make_up_address(&stretch->remote, stretch->remote.address_size, stretch->socket, END_REMOTE);
    stretch->local_made_up.address = stretch->remote_made_up.address = true;
}

StretchId socket_stretches_begin(SocketTracker *tracker, SocketId id, EventId first,
                                 StretchStart start)
{
    Socket *socket = edit_socket(tracker, id);
    const Socket *underneath = socket_at(tracker, socket->underneath);
    if (socket->side == SIDE_UNKNOWN)
        socket->side = underneath->side;

    StretchId added = rows_new_id(&tracker->stretches);
    Stretch *stretch = edit_stretch(tracker, added);
    *stretch = (Stretch){ .local = underneath->local,
                          .remote = underneath->remote,
                          .socket = id,
                          .first = first,
                          .start = start,
                          .is_datagram = socket->is_datagram };
    socket_endpoint_update(&stretch->local, &socket->local);
    socket_endpoint_update(&stretch->remote, &socket->remote);
    complete_both(stretch);
    if (!stretch->local_made_up.address && !stretch->remote_made_up.address)
        keep_apart(tracker, added, stretch);
    return added;
}

void socket_stretches_set_peer(SocketFindings *found, const SocketEndpoint *peer)
{
    socket_endpoint_update(&found->remote, peer);
    found->remote_made_up.address &= peer->address_size == 0;
    found->remote_made_up.port &= peer->port == 0;
    if (found->local.address_size != found->remote.address_size) {
        make_up_address(&found->local, found->remote.address_size, found->socket, END_LOCAL);
        found->local_made_up.address = true;
    }
}
