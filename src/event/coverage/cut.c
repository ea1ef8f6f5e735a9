/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/coverage/cut.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/source.h"

/* The size of LARGE_TUPLE_EXT's tag and arity. */
#define LARGE_TUPLE_HEAD 5

/* Saved files hold these, so they must not change. */
static const uint8_t atom_tags[] = {
    [CUT_TO_END] = TAG_ATOM_EXT,
    [CUT_SHORT] = TAG_ATOM_UTF8_EXT,
    [CUT_SIEVED] = TAG_SMALL_ATOM_UTF8_EXT,
};

TraceCut trace_record_cut(const TraceRecord *record)
{
    EtfTerm term = record->envelope.term;
    if (etf_size(term) <= LARGE_TUPLE_HEAD || *term.start != TAG_LARGE_TUPLE_EXT ||
        etf_u32(term.start + 1) > UINT8_MAX || !trace_record_is_sound(record))
        return CUT_NONE;
    TraceCut cut = CUT_SIEVED;
    while (cut && atom_tags[cut] != term.start[LARGE_TUPLE_HEAD])
        cut--;
    return cut;
}

/* Such a name has the same bytes in every encoding of an atom. */
static bool is_ascii(EtfAtom atom)
{
    for (uint32_t i = 0; i < atom.size; i++) {
        if (atom.bytes[i] > 127)
            return false;
    }
    return atom.size <= UINT8_MAX;
}

bool trace_write_marked(GByteArray *out, const TraceRecord *record, TraceCut cut, TraceFrame *frame)
{
    EtfTerm term = record->envelope.term;
    EtfToken tuple;
    EtfAtom first;
    if (!trace_record_is_sound(record) || !etf_match(term, ETF_TUPLE, &tuple) ||
        tuple.count > UINT8_MAX || !etf_leading_atom(term, &first) || !is_ascii(first))
        return false;
    trace_record_begin(out);
    etf_write_u8(out, TAG_LARGE_TUPLE_EXT);
    etf_write_u32(out, tuple.count);
    etf_write_u8(out, atom_tags[cut]);
    if (atom_tags[cut] != TAG_SMALL_ATOM_UTF8_EXT)
        etf_write_u8(out, 0);
    etf_write_u8(out, (uint8_t)first.size);
    etf_write_term(out, (EtfTerm){ first.bytes, term.end });
    trace_record_finish(out, frame);
    return true;
}
