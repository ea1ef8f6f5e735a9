/* An rpc is a request without a message. erpc spawns a worker, which ends with the result as its
 * exit reason, and the caller reads that in the worker's DOWN.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"

typedef struct {
    EtfTerm reference; /* the result repeats it */
    TraceMfa function;
} TraceRpc;

/* Whether a process that is spawned to run this is an rpc's worker. A worker on the caller's node
 * is given its work at once. For one on another node, `rpc->reference` is absent. */
bool trace_rpc_parse_spawn(TraceRpc *rpc, EtfTerm function);

/* Parses [Ref, Module, Function, Arguments], the first message of a worker on another node. */
bool trace_rpc_parse_work(TraceRpc *rpc, EtfTerm work);

/* The reference of an exit reason {Ref, return | throw | exit | error, ...}, or else absent. */
EtfTerm trace_rpc_result_reference(EtfTerm reason);
