/* Terms as one line of source text. Does not recurse, and stops when the text is full.
 * A faulty term is printed up to the fault, and an ellipsis follows.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"
#include "syntax/records.h"
#include "syntax/text.h"

typedef struct EtfSyntax EtfSyntax;
extern const EtfSyntax etf_erlang, etf_elixir;

typedef struct {
    const EtfSyntax *syntax;
    EtfAtom local_node;        /* if set, its identifiers are printed as <0.499.0> */
    const EtfRecords *records; /* if set, tuples that it knows are printed with field names */
} EtfStyle;

/* Erlang, with every identifier's node: the spelling of filter values. */
extern const EtfStyle etf_plain_style;

void etf_print(Text *text, EtfTerm term, const EtfStyle *style);

/* A list's elements without its brackets, and never as text: 104,105 and not "hi". */
void etf_print_elements(Text *text, EtfTerm list, const EtfStyle *style);

/* The key at the start of `entry` and the value after it: a => 1. */
void etf_print_entry(Text *text, EtfTerm entry, const EtfStyle *style);

/* What stands before the value of a record's field. */
void etf_print_field(Text *text, EtfAtom name, const EtfStyle *style);

/* lists:seq, to be followed by an arity or arguments. */
void etf_print_function(Text *text, EtfAtom module, EtfAtom function, const EtfStyle *style);
