/* Recognises the callbacks of servers by their names and shapes, and finds the state in what they
 * are given and in what they return. The results borrow the record's bytes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/states/prompt.h"

typedef struct {
    EtfAtom module;
    TracePrompt prompt;
    EtfTerm state;   /* of a gen_statem, this is its data */
    EtfTerm name;    /* the state that a gen_statem is in; absent for any other server */
    EtfTerm subject; /* what tells apart several LiveComponents of one module, if it is one */
} TraceCallback;

/* False unless `function` is {Module, Function, Arguments} and has the shape of a callback. Only
 * its result can prove that it is one. */
bool trace_callback_parse(TraceCallback *callback, EtfTerm function);

/* Each part is absent if the result leaves it as it was. */
typedef struct {
    EtfTerm state, name;
    EtfTerm actions; /* one action of a gen_statem, or a list of them */
} TraceOutcome;

/* False unless the behaviour accepts such a result from a callback. */
bool trace_outcome_parse(TraceOutcome *outcome, EtfTerm result, bool is_of_machine);

/* Walks through the actions by which a gen_statem gives itself events. */
typedef struct {
    EtfTerm single; /* an action that stands in no list, until it has been looked at */
    EtfElements rest;
    bool postpones; /* what the actions so far say of the present event */
} TraceActions;

TraceActions trace_actions(const TraceOutcome *outcome);

/* Gives the next event that an action inserts. False at the end. */
bool trace_next_inserted(TraceActions *actions, TracePrompt *inserted);
