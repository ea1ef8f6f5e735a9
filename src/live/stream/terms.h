/* Small things that the stages of a stream all do with terms.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/hash.h"
#include "etf/term.h"
#include "event/event.h"

#include <glib.h>

/* Where a stage puts the events that it makes. They are valid only during the call. */
typedef struct {
    void (*take)(void *data, const TraceEvent *event);
    void *data;
    GByteArray *scratch;
} EventSink;

/* Gives the sink {trace_ts, Who, Tag, Term..., Time}, with the process and time of `source`. */
void sink_add_event(const EventSink *sink, const TraceEvent *source, const char *tag,
                    const EtfTerm *terms, size_t count);

static inline EtfTerm term_in(const GByteArray *bytes)
{
    return (EtfTerm){ bytes->data, bytes->data + bytes->len };
}

/* A key for a Table. */
static inline uint64_t term_key(EtfTerm term)
{
    return etf_hash_without_nodes(term);
}

/* Whether a term is a pid or port of the same node as the process `who`. */
bool term_is_local(EtfTerm term, EtfTerm who);

/* Whether the term's encoding has these bytes anywhere. That is quicker than walking it. */
bool term_holds(EtfTerm term, const char *text);

/* Is shown each term inside another, outermost first. If it appends something to `out` and returns
 * true, that takes the term's place. The term's span may go on past its end. */
typedef bool TermReplacer(void *data, GByteArray *out, EtfTerm term);

/* Appends a sound term with its replacements. It must hold no fun that has free variables which are
 * replaced, since a fun states its size. */
void term_rewrite(GByteArray *out, EtfTerm term, TermReplacer *replace, void *data);
