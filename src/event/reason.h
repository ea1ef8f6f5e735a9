/* Interprets the reason with which a process exited. A crash has the reason {Error, Stack}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"

/* Whether OTP would report this reason: any but normal, shutdown and {shutdown, _}. */
bool trace_is_abnormal(EtfTerm reason);

/* Gives the error of a crash and the function to blame: the innermost one that has a source line,
 * or else the innermost of all. False if the reason has no stack. */
bool trace_reason_split(EtfTerm reason, EtfTerm *error, TraceMfa *place);

/* What a behaviour was doing when it crashed. */
typedef enum {
    HANDLING_UNKNOWN, /* the reason has no stack, or the stack does not say */
    HANDLING_CALL,
    HANDLING_OTHER, /* a cast, a plain message or a continuation */
} TraceHandling;

TraceHandling trace_reason_handling(EtfTerm reason);
