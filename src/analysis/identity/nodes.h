/* Tells which identifiers belong to one running system. A known node name with a new creation is
 * a restarted node, and so a new system. A system that starts or stops distribution changes both
 * its name and its creation, and yet goes on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/ids.h"
#include "etf/token.h"

typedef struct NodeTracker NodeTracker;

NodeTracker *nodes_new(void);
void nodes_free(NodeTracker *tracker);

/* The node of a pid, port or reference. One that is new is added. */
NodeId nodes_identify(NodeTracker *tracker, const EtfIdentifier *identifier);

/* A hash that is equal for equal terms, even if their system was renamed in between.
 * `has_reference` may be NULL. */
uint64_t nodes_hash_term(NodeTracker *tracker, EtfTerm term, bool *has_reference);

/* The node that wrote the latest event. */
NodeId nodes_writer(const NodeTracker *tracker);

/* Another node writes from now on. `process_goes_on` says that the process of its event has the
 * numbers of one that is alive in the previous writer's system, which is how a rename shows. */
void nodes_change_writer(NodeTracker *tracker, NodeId writer, bool process_goes_on);

/* Whether the events so far are of systems with different names. */
bool nodes_has_several_writers(const NodeTracker *tracker);

/* The first event's system is 1. */
SystemId nodes_system(const NodeTracker *tracker, NodeId node);

/* Equal names are the same pointer. */
const char *nodes_name(const NodeTracker *tracker, NodeId node);

/* The name as etf_hash_atom gives it. */
uint64_t nodes_name_hash(const NodeTracker *tracker, NodeId node);

/* Of the nodes with this name, the one that wrote last, or else the first that was mentioned. */
NodeId nodes_latest_named(const NodeTracker *tracker, uint64_t name_hash);
