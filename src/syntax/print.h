/* Prints terms as one line of Erlang or Elixir source. It does not recurse, and stops as soon as
 * the text is full. A faulty term is printed up to the fault, and an ellipsis follows.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"
#include "syntax/records.h"
#include "syntax/text.h"

typedef struct EtfSyntax EtfSyntax;

/* For people. They follow the Erlang shell and Elixir's inspect/1, and so may change with those.
 * Unless the style has a local node, records or hidden leaves, they give source that reads back to
 * the same term, apart from identifiers and local funs. */
extern const EtfSyntax etf_erlang, etf_elixir;

typedef struct {
    const EtfSyntax *syntax;
    EtfAtom local_node;        /* if set, its identifiers are printed as <0.499.0> */
    const EtfRecords *records; /* if set, tuples that it knows are printed with field names */
    bool (*is_hidden)(const EtfToken *leaf); /* if set, the leaves that it picks are printed as _ */
    bool is_whole; /* no part of a line is cut to keep what follows it in sight */
} EtfStyle;

/* A part of `text` for something that may be long, and that more important words follow. */
static inline Text etf_lesser_part(const Text *text, size_t size, const EtfStyle *style)
{
    return text_part(text, style->is_whole || size > text->room / 2 ? text->room / 2 : size);
}

/* Erlang syntax, with every identifier's node and no record names. Filter values are spelled this
 * way, whatever the user's preferences are, so it must never change. Unlike etf_erlang, it takes
 * any list of Unicode characters for text. */
extern const EtfStyle etf_plain_style;

void etf_print(Text *text, EtfTerm term, const EtfStyle *style);

/* Prints a list's elements without the brackets, as for the arguments of a call. The list is never
 * taken for text, so this gives 104,105 and not "hi". */
void etf_print_elements(Text *text, EtfTerm list, const EtfStyle *style);

/* The same with the brackets. */
void etf_print_arguments(Text *text, EtfTerm list, const EtfStyle *style);

/* Prints a map entry, as in a => 1. `entry` starts with the key and must span the value too. */
void etf_print_entry(Text *text, EtfTerm entry, const EtfStyle *style);

void etf_print_atom(Text *text, EtfAtom atom, const EtfStyle *style);

/* Prints what stands before the value of a record's field: "name = " or "name: ". */
void etf_print_field(Text *text, EtfAtom name, const EtfStyle *style);

/* Prints a name such as lists:seq. The caller adds the arity or the arguments. */
void etf_print_function(Text *text, EtfAtom module, EtfAtom function, const EtfStyle *style);

/* The compiler names a fun '-total/1-fun-0-', which Elixir gives as "anonymous fn/2 in M.total/1".
 * Returns false, with nothing added, for any other name. */
bool etf_print_anonymous(Text *text, EtfAtom module, EtfAtom function, uint64_t arity);
