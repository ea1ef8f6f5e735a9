/* A process that serves one connection is best known by its peer. A socket counts as a process's
 * own if that gets its messages, or reads its first bytes. One that is borrowed from a pool is
 * written to first, and read passively.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/roles/role_state.h"
#include "event/sockets/endpoint_text.h"

#define PEER_SIZE 50

static bool shows_owner(const Event *event, const SocketFindings *found)
{
    bool is_first = found->sequence == 0 && found->acknowledged == 0;
    return found->direction == SOCKET_READ && !found->is_datagram &&
           event->seen->action != ACTION_SEND && (is_first || socket_read_is_unasked(event->seen));
}

static const char *peer_of(RoleTracker *tracker, const SocketFindings *found)
{
    if (found->remote_made_up.address || found->remote_made_up.port)
        return NULL;
    TEXT_ON_STACK(peer, PEER_SIZE);
    socket_endpoint_add(&peer, &found->remote);
    return texts_keep(&tracker->texts, text_string(&peer));
}

void role_peers_track(RoleTracker *tracker, const Event *event)
{
    const Actor *known = actor_at(tracker, event->process);
    if (!event->process || known->has_more_sockets)
        return;
    SocketFindings found = sockets_find(tracker->sockets, event->id);
    if (!shows_owner(event, &found) || (known->peer && known->socket == found.socket))
        return;
    Actor *actor = edit_actor(tracker, event->process);
    actor->has_more_sockets = actor->socket && actor->socket != found.socket;
    actor->socket = found.socket;
    const char *peer = actor->has_more_sockets ? NULL : peer_of(tracker, &found);
    if (peer != actor->peer) {
        actor->peer = peer;
        role_settle(tracker, event->process);
    }
}
