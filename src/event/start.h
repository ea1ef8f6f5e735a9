/* What a new process will really run. Most are spawned through wrappers, such as proc_lib, gen
 * and apply, whose arguments hold the user's code and often a name.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "syntax/text.h"

typedef struct {
    TraceMfa mfa;          /* for a behaviour, its callback module's init/1 */
    EtfTerm init_argument; /* of that init/1 */
    EtfTerm fun;           /* if present, this runs, and `mfa` is only the innermost wrapper */
    EtfTerm name; /* what a behaviour will register as: an atom, {global, _} or {via, _, _} */
    EtfTerm parent_name; /* the registered name of the process that spawned it */
    bool is_behaviour;   /* so whoever starts it waits until its init has returned */
    bool is_supervisor;
    bool is_task; /* of Elixir's Task; most are spawned idle, and sent their work afterwards */
} TraceStart;

TraceStart trace_start_of(const TraceMfa *function);

/* False if `function` is no {Module, Function, Arguments} or {Module, Function, Arity}. */
bool trace_start_parse(TraceStart *start, EtfTerm function);

/* The same for a process that is running already, from what proc_lib keeps as its initial call. */
bool trace_start_parse_initial_call(TraceStart *start, EtfTerm initial_call);

/* The same for a function on the stack of a process, where that is all that tells of its start. */
bool trace_start_parse_running(TraceStart *start, EtfTerm function);

/* Whether only proc_lib's wrapper is known, behind which any code may run, a supervisor too. */
bool trace_start_is_hidden(const TraceStart *start);

/* Such as "my_server:init/1", or "#Fun<shop.0.123>" for a fun without a name. */
void trace_add_initial_call(Text *text, const TraceStart *start);
