/* Who called a traced function. A match specification can add that to the call with {caller},
 * {caller_line}, {current_stacktrace} or, as redbug does, {process_dump}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/term.h"
#include "event/event.h"
#include "syntax/print.h"

/* A frame of a stack. It borrows the record's bytes. */
typedef struct {
    TraceMfa function;
    EtfTerm file, line; /* absent if they are not given */
} TracePlace;

/* False unless the term is {M, F, A}, {M, F, A, {File, Line}} or a frame of a stack trace. */
bool trace_place_parse(TracePlace *place, EtfTerm term);

/* "shop:total/1 (shop.erl:32)". With a NULL style, the function is spelled as in filter values. */
void trace_add_place(Text *text, const TracePlace *place, const EtfStyle *style);

/* In place of a caller, our recorder gives a signal of the code purger {purge, Module}. This is
 * that module, or else absent. */
EtfTerm trace_purged_module(EtfTerm caller);

/* A walk through the callers, from the innermost outward. */
typedef struct {
    EtfTerm only;       /* a single caller that is still to be given */
    EtfElements frames; /* of a stack trace */
    EtfTerm dump;       /* the rest of a process dump's text */
} TraceCallers;

TraceCallers trace_callers(const TraceEvent *event);
bool trace_next_caller(TraceCallers *callers, TracePlace *place);
