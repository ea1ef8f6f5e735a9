/* Interprets the reason with which a process exited. A crash has the reason {Error, Stack}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/callers.h"

/* Whether OTP would report this reason: any but normal, shutdown and {shutdown, _}. */
bool trace_is_abnormal(EtfTerm reason);

/* The frame of a stack trace that says the most: the innermost of the user's own code that has a
 * source line, else the innermost of any code that has one, else the innermost of all. */
bool trace_stack_place(EtfTerm stack, TracePlace *place);

/* Gives the error of a crash and that frame of its stack. False if the reason has no stack. */
bool trace_reason_split(EtfTerm reason, EtfTerm *error, TracePlace *place);

/* The place of a crash may be in a dependency that we do not know. If so, this gives the innermost
 * frame further out that is of other code. */
bool trace_reason_caller(EtfTerm reason, const TracePlace *place, TracePlace *caller);

/* Adds the atom by which users name a reason: the one that it is or starts with once its stack is
 * left aside, or the module of an Elixir exception. Adds nothing if there is none. */
void trace_add_reason_name(Text *text, EtfTerm reason);

/* A caller whose call fails exits with {Why, {Module, call, [Server, Request, ...]}}, and so does
 * one that awaits a task. */
typedef struct {
    EtfTerm why;    /* timeout, noproc, or the reason with which the server died */
    EtfTerm server; /* as the caller addressed it; absent for a task stream */
} TraceFailedCall;

bool trace_reason_failed_call(EtfTerm reason, TraceFailedCall *call);

/* What a behaviour was doing when it crashed. */
typedef enum {
    HANDLING_UNKNOWN, /* the reason has no stack, or the stack does not say */
    HANDLING_CALL,
    HANDLING_OTHER, /* a cast, a plain message or a continuation */
} TraceHandling;

TraceHandling trace_reason_handling(EtfTerm reason);
