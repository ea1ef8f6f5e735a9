/* Makes records of the call events that the agent's patterns give. Each of those has only the
 * function's arity, and carries what our match specification has built:
 *
 *     {erltrace, Arguments}                        for one of the user's functions
 *     {erltrace, Arguments | none, Kind, Part...}  for a hook, which may be on such a function too
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/table.h"
#include "live/stream/terms.h"

typedef struct {
    EtfTerm arguments; /* absent unless the user has asked for this function */
    EtfTerm kind;      /* absent unless the function has a hook */
    EtfTerm parts[3];
} Hook;

/* False for any event but such a call. The hook is then all absent. */
bool hook_parse(Hook *hook, const TraceEvent *event);

/* A zeroed one is ready for use. */
typedef struct {
    Table called;       /* the user's functions that were seen to be called */
    bool wants_returns; /* the user has asked for those of all functions */
    bool notes_tables;  /* ets:new/2 has a hook, whose evidence is the result */
    GByteArray *purge;  /* {purge, Module} for the latest purge, or NULL */
} Hooks;

void hooks_clear(Hooks *hooks);

/* Makes the records of all hooks but those for logs, sockets, telemetry and states. */
void hooks_add_evidence(Hooks *hooks, const Hook *hook, const TraceEvent *event, bool is_paused,
                        const EventSink *sink);

/* Passes on an event as dbg would have it. A call or return that the user has not asked for is left
 * out: before OTP 27, our flag `call` also wakes any pattern that someone has left on the node. */
void hooks_pass(Hooks *hooks, const Hook *hook, const TraceEvent *event, const EventSink *sink);
