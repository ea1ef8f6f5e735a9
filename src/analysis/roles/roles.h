/* Gives each process a role: what it is, in words that stay the same from run to run. That is its
 * registered name, registry key or child id, or else the code that it runs. It also gives each a
 * short name for rows, and knows the supervision tree. Roles, labels and short names are kept in
 * the namings, and so are part of every Party.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/sockets/sockets.h"
#include "secrets/knowledge.h"

typedef struct RoleTracker RoleTracker;

RoleTracker *roles_new(const Basics *basics, const Secrets *secrets, const MessageTracker *messages,
                       const RequestTracker *requests, const SocketTracker *sockets);
void roles_free(RoleTracker *tracker);
void roles_track(RoleTracker *tracker, const Event *event);

/* Drops each detail of a short name that has since proved to hold a cookie. */
void roles_review(RoleTracker *tracker);

/* The role without a key that only tells one of many apart: Cart for Cart {cart, 7}. May be NULL.
 */
const Role *roles_kind(const RoleTracker *tracker, ProcessId process);

/* NO_PROCESS if the trace shows none. Following supervisors upward can go round in a circle, since
 * a trace can claim anything. */
ProcessId roles_supervisor(const RoleTracker *tracker, ProcessId process);
bool roles_is_supervisor(const RoleTracker *tracker, ProcessId process);

/* The parent to which the snapshot found it linked, if it could not tell whether that is a
 * supervisor. */
ProcessId roles_linked_parent(const RoleTracker *tracker, ProcessId process);
