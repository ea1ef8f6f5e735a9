/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/terms.h"

#include "etf/bytes.h"
#include "etf/term.h"
#include "etf/writer.h"

void sink_add_event(const EventSink *sink, const TraceEvent *source, const char *tag,
                    const EtfTerm *terms, size_t count)
{
    GByteArray *out = g_byte_array_set_size(sink->scratch, 0);
    etf_write_tuple(out, (uint8_t)(count + 4));
    etf_write_name(out, "trace_ts");
    etf_write_term(out, source->elements[ELEMENT_WHO]);
    etf_write_name(out, tag);
    for (size_t i = 0; i < count; i++)
        etf_write_term(out, etf_alone(terms[i]));
    etf_write_term(out, source->elements[ELEMENT_TIME]);
    TraceEvent event;
    trace_event_parse(&event, term_in(out));
    sink->take(sink->data, &event);
}

bool term_is_local(EtfTerm term, EtfTerm who)
{
    EtfToken party, own;
    return (etf_match(term, ETF_PID, &party) || etf_match(term, ETF_PORT, &party)) &&
           etf_match(who, ETF_PID, &own) && etf_atoms_equal(party.id.node, own.id.node);
}

bool term_holds(EtfTerm term, const char *text)
{
    return term.start && bytes_contain(term.start, etf_size(term), text, strlen(text));
}

void term_rewrite(GByteArray *out, EtfTerm term, TermReplacer *replace, void *data)
{
    EtfReader reader = etf_reader(term);
    for (EtfToken token; etf_next(&reader, &token);) {
        if (replace(data, out, (EtfTerm){ token.start, term.end }))
            etf_skip_until(&reader, reader.terms_owed - token.children);
        else
            etf_write_term(out, (EtfTerm){ token.start, token.end });
    }
}
